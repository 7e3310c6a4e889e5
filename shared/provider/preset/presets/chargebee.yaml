algorithm: token
signature: {from: header.Authorization, prefix: ["Basic ", "basic "]}
key: {format: basic}
id: body.id
type: body.event_type
volatile: [body.webhook_status, body.webhook_failure_reason, body.webhooks]
# Some clients send their password only after this challenge.
refusal: {headers: {WWW-Authenticate: 'Basic realm="webhooks"'}}
order:
  # A subscription can have the same id as its customer.
  objects:
    - types: [subscription_*]
      key: [body.content.subscription.id, body.content.subscription.object]
      by: body.content.subscription.resource_version
    - types: [customer_*]
      key: [body.content.customer.id, body.content.customer.object]
      by: body.content.customer.resource_version
    - types: [invoice_*]
      key: [body.content.invoice.id, body.content.invoice.object]
      by: body.content.invoice.resource_version
    - types: [credit_note_*]
      key: [body.content.credit_note.id, body.content.credit_note.object]
      by: body.content.credit_note.resource_version
  wait: 2s
about:
  title: Chargebee
  secret: user:password, as you chose them
  setup: Under Settings > Configure Chargebee > API Keys and Webhooks, add a webhook with the URL. Turn on basic authentication, and enter the user and password.
  retries: 7 times, for about 3 days
  evidence: vendor's SDK
