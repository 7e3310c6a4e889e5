algorithm: hmac-sha256
signed: "{body.eventType}{body.eventTimestamp}{body.status}{body.payloadId}"
signature: {from: header.X-CG-Signature-V1, format: base64}
id: [body.payloadId, body.eventType, body.status]
type: [body.eventType, body.status]
volatile: [body.eventTimestamp, body.eventTime]
variants:
  # These events name a POS or a loan, and are sent each time that the POS or loan changes.
  - when: {body.eventType: [AUTOPILOT, BNPL_NOTIFICATION]}
    distinct: body.eventTimestamp
order:
  # In other types, payloadId is the id of another kind of object. No `by`: the timestamp may be the time of a retry.
  objects: [{types: [API_AUTH.*, THREEDS_VERIFY.*], key: body.payloadId}]
about:
  title: Craftgate
  secret: the merchant's webhook key
  setup: In the panel's Settings, open Merchant Settings, then General Settings, and enter the URL as the Merchant Webhook URL.
  retries: unknown
  evidence: published example
  note: An Autopilot or loan notice with a new timestamp is a new event. Any other with the same object, type and status is a retry.
