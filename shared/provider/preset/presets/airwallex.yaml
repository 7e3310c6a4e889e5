algorithm: hmac-sha256
signed: "{timestamp}{body}"
signature: {from: header.X-Signature}
timestamp: {from: header.X-Timestamp, format: milliseconds}
# The tolerance is long because a retry may keep the signature and timestamp of the first try.
tolerance: 96h
id: body.id
type: body.name
order:
  # No `by`: created_at is not RFC 3339.
  objects: [{key: body.data.object.id|body.data.id}]
about:
  title: Airwallex
  secret: the webhook's secret
  setup: In the web app, open Settings > Developer > Webhooks and choose New webhook. Enter the URL and select the events.
  retries: for about 3 days
  evidence: docs only
