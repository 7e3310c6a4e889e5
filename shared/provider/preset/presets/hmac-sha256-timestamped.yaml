algorithm: hmac-sha256
signed: "{timestamp}.{body}"
signature: {from: header.X-Signature, prefix: ["", "sha256="]}
timestamp: {from: header.X-Timestamp}
id: body.id
type: body.type
about:
  title: Generic HMAC, timestamped
  secret: any string shared with the sender
  setup: Have the sender POST to the URL with the time in X-Timestamp and, in X-Signature, the hex HMAC-SHA256 of that time, a dot and the body.
  retries: up to the sender
  evidence: own scheme
