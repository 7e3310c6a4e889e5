algorithm: token
signature: {from: header.Authorization, prefix: ["Bearer ", "bearer "]}
id: body.id
type: body.type
# A trigger often has no body, or the same one each time.
can_recur: true
variants:
  - when: {header.Idempotency-Key|header.X-Idempotency-Key: "*"}
    distinct: [header.Idempotency-Key|header.X-Idempotency-Key, path, query]
about:
  title: Generic bearer token
  secret: any string shared with the sender, without the word Bearer
  setup: "Give the sender the URL, and have it send the header Authorization: Bearer SECRET."
  retries: up to the sender
  evidence: own scheme
  note: Nothing is signed, so whoever sees one request can forge any. A sender who has the choice should use hmac-sha256-timestamped. With no id in the body and no Idempotency-Key header, a retry or a replay cannot be told from a second event, so it is delivered too, flagged.
