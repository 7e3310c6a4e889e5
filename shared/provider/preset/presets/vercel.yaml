algorithm: hmac-sha1
signature: {from: header.X-Vercel-Signature}
id: body.id
type: body.type
order:
  objects:
    - types: [deployment.created, deployment.ready, deployment.succeeded, deployment.promoted, deployment.error, deployment.canceled]
      key: body.payload.deployment.id
      by: body.createdAt
  first: "*.created"
  wait: 2s
about:
  title: Vercel
  secret: the webhook's secret, or the integration's client secret
  setup: In the team's Settings, open Webhooks, choose the events and the projects, and enter the URL.
  retries: for 24 hours
  evidence: docs only
