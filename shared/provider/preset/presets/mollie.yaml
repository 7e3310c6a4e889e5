algorithm: hmac-sha256
signature: {from: header.X-Mollie-Signature, prefix: [sha256=, ""]}
id: body.id
type: body.type
order:
  objects: [{key: body.entityId, by: body.createdAt}]
  first: "*.created"
  wait: 2s
about:
  title: Mollie, next-generation webhooks
  secret: the webhook's signing secret
  setup: In the Dashboard's webhook settings, create a webhook with the URL and choose the event types.
  retries: "yes"
  evidence: docs only
