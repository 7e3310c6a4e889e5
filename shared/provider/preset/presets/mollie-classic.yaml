algorithm: none
api_url: https://api.mollie.com
confirm:
  url: /v2/payments/{form.id}
  match: {form.id: id}
  variants:
    - {when: {form.id: ord_*}, url: "/v2/orders/{form.id}"}
    - {when: {form.id: pl_*}, url: "/v2/payment-links/{form.id}"}
order:
  objects: [{key: form.id}]
about:
  title: Mollie, classic webhooks
  secret: none; api/<source> holds the API key
  setup: "Pass the URL as webhookUrl when you create a payment through Mollie's API. The source needs confirm: true."
  retries: "yes"
  evidence: docs only
  note: "Each request delivers the object as Mollie's API then has it."
