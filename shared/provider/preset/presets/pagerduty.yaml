algorithm: hmac-sha256
signature: {from: header.X-PagerDuty-Signature, prefix: v1=}
id: body.event.id
type: body.event.event_type
on_conflict: acknowledge
order:
  objects: [{key: [body.event.data.id, body.event.data.type], by: body.event.occurred_at}]
  first: [incident.triggered, "*.created"]
  last: [incident.resolved, "*.deleted"]
  wait: 2s
about:
  title: PagerDuty
  secret: the subscription's secret
  setup: Under Integrations, open Generic Webhooks (v3), add the URL, and choose the scope and the events.
  retries: for 48 hours, but not after a 4xx
  evidence: published example
