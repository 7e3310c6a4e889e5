algorithm: token
signature: {from: header.Authorization, prefix: ["Basic ", "basic "]}
key: {format: basic}
# No id: one message has many events, and most events have no id.
type: body.RecordType|text.Inbound
# Some clients send their password only after this challenge.
refusal: {headers: {WWW-Authenticate: 'Basic realm="webhooks"'}}
order:
  # No `by`: a click does not supersede a delivery.
  objects: [{key: [body.MessageID, body.Recipient|body.Email]}]
about:
  title: Postmark
  secret: user:password, as you chose them
  setup: Add a webhook under the server's Webhooks, with the URL written as https://user:password@host/path.
  retries: up to 10 times in 10 hours
  evidence: docs only
  note: Events have no id, but each holds its time, so an equal one is a retry. Inbound mail has the type Inbound.
