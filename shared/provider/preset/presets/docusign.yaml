algorithm: hmac-sha256
signature:
  from: header.X-DocuSign-Signature-1|header.X-DocuSign-Signature-2|header.X-DocuSign-Signature-3|header.X-DocuSign-Signature-4|header.X-DocuSign-Signature-5
  format: base64
type: body.event
volatile: body.retryCount
order:
  objects: [{types: envelope-*, key: body.data.envelopeId, by: body.generatedDateTime}]
  wait: 2s
about:
  title: DocuSign Connect
  secret: one of the account's first five Connect keys
  setup: In the account's Connect settings, add a custom configuration with the URL, and choose JSON, the events and HMAC signing.
  retries: "yes"
  evidence: docs only
