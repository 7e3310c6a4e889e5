algorithm: hmac-sha256
signature: {from: header.X-CC-Webhook-Signature}
id: body.event.id
type: body.event.type
volatile: [body.id, body.scheduled_for, body.attempt_number]
order:
  objects: [{key: body.event.data.code, by: body.event.created_at}]
  first: "*:created"
  wait: 2s
about:
  title: Coinbase Commerce
  secret: the shared secret
  setup: In Settings, under Webhook subscriptions, add the URL as an endpoint and choose the events.
  retries: for 3 days
  evidence: published example
