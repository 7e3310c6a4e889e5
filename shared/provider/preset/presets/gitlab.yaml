algorithm: token
signature: {from: header.X-Gitlab-Token}
id: header.webhook-id|header.Idempotency-Key
type: body.object_kind|body.event_name|header.X-Gitlab-Event
# Before version 17.4 there is no id.
can_recur: true
on_conflict: acknowledge
headers: X-Gitlab-Instance
variants:
  - when: {secret: whsec_*}
    algorithm: hmac-sha256
    key: {prefix: whsec_, format: base64}
    signed: "{header.webhook-id}.{timestamp}.{body}"
    signature: {from: header.webhook-signature, prefix: "v1,", format: base64}
    timestamp: {from: header.webhook-timestamp}
    id: header.webhook-id
order:
  objects:
    - {types: [merge_request, issue], key: [body.object_attributes.id, body.object_kind], by: body.object_attributes.updated_at}
    # No `by`: the times in these events are not RFC 3339.
    - {types: [note, pipeline, build, deployment], key: [body.object_attributes.id|body.build_id|body.deployment_id, body.object_kind]}
  wait: 2s
about:
  title: GitLab
  secret: the secret token, or the whsec_ signing token
  setup: In the project's Settings, open Webhooks, add the URL, and choose the triggers. Prefer a signing token to a secret token.
  retries: never
  evidence: docs only
  note: "A signing token is verified as Standard Webhooks. Whoever sees one request with a secret token can forge any. Before version 17.4 there is no id, so a resent or replayed request is delivered too, flagged."
