algorithm: hmac-sha256
signature: {from: header.X-Hub-Signature, prefix: sha256=}
# X-Request-UUID may change on a retry.
id: [header.X-Event-Key, sha256(body)]
type: header.X-Event-Key
same_body_per_type: true
distinct: header.X-Request-UUID
guard: flag
variants:
  - when: {header.X-Attempt-Number: ["2", "3"]}
    distinct: []
order:
  objects:
    - {types: "pullrequest:comment_*", key: [body.comment.id, text.comment, body.repository.uuid], by: body.comment.updated_on}
    - {types: "pullrequest:*", key: [body.pullrequest.id, body.repository.uuid], by: body.pullrequest.updated_on}
  first: "*created"
  last: "*deleted"
  wait: 2s
about:
  title: Bitbucket Cloud
  secret: the webhook's secret
  setup: In Repository settings, open Webhooks, add the URL with a secret, and choose the triggers.
  retries: twice
  evidence: second-hand example
  note: A retry counts as a copy of any earlier event with the same type and bytes.
