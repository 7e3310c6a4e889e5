algorithm: token
signature: {from: header.X-Callback-Token}
# No id: the ids in the body name an object, which can have several events.
# An invoice's webhook has no event name.
type: body.event|body.status
order:
  objects: [{key: body.data.id|body.data.payment_id|body.id}]
about:
  title: Xendit
  secret: the webhook verification token
  setup: Enter the URL in the dashboard's Webhook settings, which also show the token.
  retries: 6 times in 24 hours, but not after a timeout
  evidence: docs only
  note: The request carries the secret itself, so whoever sees one can forge any. Equal bodies count as one event. Xendit can announce a payment again, so also check its payment_id. An invoice's type is its status, such as PAID.
