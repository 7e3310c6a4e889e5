algorithm: hmac-sha256
signed: "{body.eventType}{body.eventTimestamp}{body.status}{body.payloadId}"
signature: {from: header.X-CG-Signature-V1, format: base64}
id: [body.payloadId, body.eventType, body.status]
type: [body.eventType, body.status]
volatile: [body.eventTimestamp, body.eventTime]
variants:
  # These name a POS or a loan, and come each time that it changes.
  - when: {body.eventType: [AUTOPILOT, BNPL_NOTIFICATION]}
    distinct: body.eventTimestamp
order:
  # Other types number other kinds of object. The timestamp may be the retry's.
  objects: [{types: [API_AUTH.*, THREEDS_VERIFY.*], key: body.payloadId}]
about:
  title: Craftgate
  secret: the merchant's webhook key
  setup: In the panel's Settings, open Merchant Settings, then General Settings, and enter the URL as the Merchant Webhook URL.
  retries: unknown
  evidence: published example
  note: An Autopilot or loan notice with a new timestamp is a new event. Any other with the same object, type and status is a retry.
