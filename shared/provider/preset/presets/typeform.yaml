algorithm: hmac-sha256
signature: {from: header.Typeform-Signature, prefix: sha256=, format: base64}
id: body.event_id
type: body.event_type
about:
  title: Typeform
  secret: the webhook's secret
  setup: In the form's webhook settings, add the URL, set a secret, and turn the webhook on.
  retries: for 10 hours
  evidence: docs only
