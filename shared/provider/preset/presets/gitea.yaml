methods: [POST, GET]
algorithm: hmac-sha256
signature: {from: header.X-Gitea-Signature}
id: header.X-Gitea-Delivery
type: [header.X-Gitea-Event, body.action|form.payload.action]
payload: form.payload
guard: flag
# Old versions put the webhook's secret into the body.
credentials: body.secret
variants:
  # These variants sign one field. Under `guard: flag`, a captured payload could be replayed with any other content
  # beside it, so they set `guard: true`.
  - when: {method: GET}
    signed: "{query.payload}"
    payload: query.payload
    guard: true
    type: [header.X-Gitea-Event, query.payload.action]
  - when: {form.payload: "*"}
    signed: "{form.payload}"
    guard: true
order:
  objects:
    - {types: pull_request.*, key: [body.pull_request.id, text.pull_request], by: body.pull_request.updated_at}
    - {types: issues.*, key: [body.issue.id, text.issue], by: body.issue.updated_at}
    - {types: issue_comment.*, key: [body.comment.id, text.comment], by: body.comment.updated_at}
  first: ["*.opened", "*.created"]
  last: "*.deleted"
  wait: 2s
about:
  title: Gitea
  secret: the webhook's secret
  setup: In the repository's or organisation's Settings, open Webhooks, add a Gitea webhook with the URL and a secret, and choose POST and JSON.
  retries: never
  evidence: docs only
  note: With GET or a form, a second event with the same payload is kept as a conflict.
