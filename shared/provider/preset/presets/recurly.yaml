algorithm: hmac-sha256
signed: "{timestamp}.{body}"
# The header is the time, then one signature for each valid key.
signature: {from: header.Recurly-Signature}
timestamp: {from: header.Recurly-Signature, format: milliseconds}
# body.id names the object, not the event.
id: header.Recurly-Notification-Id
type: [body.object_type, body.event_type]
on_conflict: acknowledge
order:
  objects:
    # A reminder supersedes no change.
    - {types: subscription.renewal.*, key: [body.id, body.object_type]}
    - {key: [body.id, body.object_type], by: body.event_time}
  first: "*.created"
  wait: 2s
about:
  title: Recurly
  secret: the endpoint's secret key, from the Webhook Endpoints page
  setup: Open Integrations > Webhooks > Configure and add a New Endpoint with the URL. Choose JSON and the events.
  retries: 10 times
  evidence: published example
  note: XML webhooks are not signed, so they are refused.
