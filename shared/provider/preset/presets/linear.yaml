algorithm: hmac-sha256
signature: {from: header.Linear-Signature}
timestamp: {from: body.webhookTimestamp, format: milliseconds}
tolerance: 1m
type: [body.type, body.action]
volatile: body.webhookTimestamp
order:
  objects: [{key: [body.data.id, body.type], by: body.createdAt}]
  first: "*.create"
  last: "*.remove"
  wait: 2s
about:
  title: Linear
  secret: the webhook's signing secret
  setup: In Settings, open API, create a webhook with the URL, and choose the events.
  retries: 3 times in 7 hours
  evidence: docs only
