algorithm: hmac-sha256
signature: {from: header.X-Signature}
type: body.meta.event_name
order:
  objects: [{key: [body.data.id, body.data.type], by: body.data.attributes.updated_at}]
  first: "*_created"
  wait: 2s
about:
  title: Lemon Squeezy
  secret: the webhook's signing secret
  setup: In Settings, open Webhooks, add the URL with a signing secret, and choose the events.
  retries: 3 times in 3 minutes
  evidence: docs only
