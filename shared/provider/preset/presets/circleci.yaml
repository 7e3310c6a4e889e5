algorithm: hmac-sha256
signature: {from: header.Circleci-Signature, prefix: v1=}
id: body.id
type: body.type
# This describes the webhook, not the event.
volatile: body.webhook
about:
  title: CircleCI
  secret: the secret token that you chose
  setup: Under Project Settings, Webhooks, choose Add Webhook. Give the URL, a secret token and at least one event.
  retries: yes, for an undisclosed time
  evidence: published example
