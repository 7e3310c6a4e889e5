algorithm: hmac-sha256
signature: {from: header.X-Request-Signature-SHA-256}
id: body.id
type: body.topic
# Dwolla pauses a subscription that keeps failing.
on_conflict: acknowledge
order:
  # Both customers of a transfer get events about it, and one customer's event does not supersede the other's.
  objects: [{key: [body.resourceId, body._links.customer.href], by: body.timestamp|body.created}]
  first: "*_created"
  wait: 2s
about:
  title: Dwolla
  secret: the secret that you chose for the subscription
  setup: Create a webhook subscription with POST /webhook-subscriptions, giving the URL and a random secret.
  retries: 8 times in 72 hours
  evidence: docs only
