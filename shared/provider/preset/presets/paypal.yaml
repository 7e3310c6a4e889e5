algorithm: rsa-sha256
signed: "{header.Paypal-Transmission-Id}|{header.Paypal-Transmission-Time}|{pin.webhook_id}|{crc32(body)}"
signature: {from: header.Paypal-Transmission-Sig, format: base64}
# Not `chained`: PayPal's SDK brings the intermediate certificate itself, so the address may not give a chain.
certificate:
  from: header.Paypal-Cert-Url
  host: 'api(-m)?(\.sandbox)?\.paypal\.com'
  path: '/v1/notifications/certs/[0-9A-Za-z-]+'
  issued_to: [messageverificationcerts.paypal.com, messageverificationcerts.sandbox.paypal.com]
# No timestamp: a retry can come days later, and is not known to get a new timestamp.
id: body.id
type: body.event_type
api_url: https://api-m.paypal.com
api_auth: oauth2
api_token_url: /v1/oauth2/token
# Whoever has seen one request can write another body with the same CRC-32.
confirm_by_default: true
confirm:
  url: /v1/notifications/webhooks-events/{body.id}
  # With the fallback to body.id, a field may be missing only if both the event and the API's copy lack it.
  # Variants would not do, since a forger could dodge a variant by leaving its field out.
  match:
    body.id: id
    body.event_type: event_type
    body.resource.id|body.id: resource.id|body.id
    body.resource.status|body.id: resource.status|body.id
    body.resource.amount.value|body.id: resource.amount.value|body.id
    body.resource.amount.currency_code|body.id: resource.amount.currency_code|body.id
    body.resource.custom_id|body.id: resource.custom_id|body.id
    body.resource.invoice_id|body.id: resource.invoice_id|body.id
    body.resource.supplementary_data.related_ids.order_id|body.id: resource.supplementary_data.related_ids.order_id|body.id
    # Orders
    body.resource.purchase_units.0.amount.value|body.id: resource.purchase_units.0.amount.value|body.id
    body.resource.purchase_units.0.amount.currency_code|body.id: resource.purchase_units.0.amount.currency_code|body.id
    body.resource.purchase_units.0.custom_id|body.id: resource.purchase_units.0.custom_id|body.id
    body.resource.purchase_units.0.invoice_id|body.id: resource.purchase_units.0.invoice_id|body.id
    # Subscriptions, and sales, which are their payments
    body.resource.plan_id|body.id: resource.plan_id|body.id
    body.resource.billing_agreement_id|body.id: resource.billing_agreement_id|body.id
    body.resource.state|body.id: resource.state|body.id
    body.resource.amount.total|body.id: resource.amount.total|body.id
    body.resource.amount.currency|body.id: resource.amount.currency|body.id
    body.resource.custom|body.id: resource.custom|body.id
    body.resource.invoice_number|body.id: resource.invoice_number|body.id
    # Disputes
    body.resource.dispute_id|body.id: resource.dispute_id|body.id
    body.resource.dispute_amount.value|body.id: resource.dispute_amount.value|body.id
    body.resource.dispute_amount.currency_code|body.id: resource.dispute_amount.currency_code|body.id
order:
  objects: [{key: body.resource.id|body.resource.dispute_id, by: body.create_time}]
  first: "*.CREATED"
  wait: 2s
about:
  title: PayPal
  secret: none for signing; the API secret is JSON with the app's client_id and client_secret
  pin: {webhook_id: 1AB23456CD789012E}
  setup: In the Developer Dashboard, open your app's settings, add a webhook with the URL, and choose the events. Pin the Webhook ID that it then shows.
  retries: up to 25 times in 3 days
  evidence: published example
  note: >-
    PayPal signs only a CRC-32 of the body, so each event's ids, status and amount are confirmed with its API. `payload: confirmed` delivers PayPal's own copy,
    which makes the other fields safe too. The sandbox needs `api_url: https://api-m.sandbox.paypal.com`. The simulator needs `pin: {webhook_id: WEBHOOK_ID}`
    and `confirm: false`; anyone can send to such a source, so keep it for tests.
