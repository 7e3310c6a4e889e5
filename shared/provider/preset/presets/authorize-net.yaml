algorithm: hmac-sha512
# The key looks like hex, but webhooks use it as text.
signature: {from: header.X-ANET-Signature, prefix: sha512=}
id: body.notificationId
type: body.eventType
on_conflict: acknowledge
order:
  objects: [{key: [body.payload.id, body.payload.entityName]}]
about:
  title: Authorize.net
  secret: the Signature Key, not the Transaction Key
  setup: In the Merchant Interface, open Account > Account and API Settings > Webhook Notifications. Create one with the URL, its events and the status Active.
  retries: "yes"
  evidence: second-hand example
