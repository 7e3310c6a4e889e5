algorithm: hmac-sha256
signature: {from: header.Sentry-Hook-Signature}
type: [header.Sentry-Hook-Resource, body.action]
# The body holds no id and no time, so resolving an issue twice sends the same bytes.
distinct: header.Request-ID
guard: flag
order:
  objects: [{types: issue.*, key: body.data.issue.id}]
about:
  title: Sentry
  secret: the integration's client secret
  setup: In the organisation's settings, open Custom Integrations, create an internal integration with the URL as its webhook URL, and choose the resources.
  retries: up to 3 times for a published integration, never for others
  evidence: docs only
  note: Sentry waits one second for an answer, which a cold start can exceed; the event is recorded all the same. A retry cannot be told from the same change made again, so it is delivered too, flagged.
