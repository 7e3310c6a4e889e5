algorithm: hmac-sha256
signature: {from: header.X-Signature, prefix: ["", "sha256="]}
timestamp: {from: header.X-Timestamp}
id: body.id
type: body.type
about:
  title: Generic HMAC
  secret: any string shared with the sender
  setup: Have the sender POST to the URL with the time in X-Timestamp and the body's hex HMAC-SHA256 in X-Signature.
  retries: up to the sender
  evidence: own scheme
  note: X-Timestamp is required but unsigned. A sender who has the choice should use hmac-sha256-timestamped.
