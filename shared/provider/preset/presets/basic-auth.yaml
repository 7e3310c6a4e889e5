algorithm: token
signature: {from: header.Authorization, prefix: ["Basic ", "basic "]}
key: {format: basic}
id: body.id
type: body.type
# Some clients send their password only after this challenge.
refusal: {headers: {WWW-Authenticate: 'Basic realm="webhooks"'}}
# A trigger often has no body, or the same one each time.
can_recur: true
variants:
  - when: {header.Idempotency-Key|header.X-Idempotency-Key: "*"}
    distinct: [header.Idempotency-Key|header.X-Idempotency-Key, path, query]
about:
  title: Generic Basic authentication
  secret: user:password, as you chose them
  setup: Give the sender the URL, the user and the password. Some take all three as https://user:password@host/path.
  retries: up to the sender
  evidence: own scheme
  note: Nothing is signed, so whoever sees one request can forge any. A sender who has the choice should use hmac-sha256-timestamped. With no id in the body and no Idempotency-Key header, a retry or a replay cannot be told from a second event, so it is delivered too, flagged.
