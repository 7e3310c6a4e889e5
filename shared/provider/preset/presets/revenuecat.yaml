algorithm: token
signature: {from: header.Authorization}
id: body.event.id
type: body.event.type
order:
  objects: [{key: body.event.original_transaction_id, by: body.event.event_timestamp_ms}]
  first: INITIAL_PURCHASE
  wait: 2s
about:
  title: RevenueCat
  secret: the whole authorization header value that you chose, with Bearer if you wrote it
  setup: In the project, open Integrations > Webhooks and add a configuration. Enter the URL and a random authorization header value.
  retries: 5 times in 155 minutes
  evidence: docs only
  note: The request carries the secret itself, so whoever sees one can forge any. An HMAC signature, if you enable one, is not checked.
