algorithm: hmac-sha256
signed: "{timestamp}:{body}"
signature: {from: header.Paddle-Signature, prefix: h1=, separator: ";"}
timestamp: {from: header.Paddle-Signature, prefix: ts=, separator: ";"}
id: body.event_id
type: body.event_type
volatile: body.notification_id
order:
  objects: [{key: body.data.id, by: body.occurred_at}]
  first: "*.created"
  wait: 2s
about:
  title: Paddle Billing
  secret: the destination's secret key, pdl_ntfset_ included
  setup: In the dashboard, open Notifications, create a webhook destination with the URL, and choose the events.
  retries: 60 times in 3 days
  evidence: published example
