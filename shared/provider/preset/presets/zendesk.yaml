methods: [POST, PUT, PATCH, GET, DELETE]
algorithm: hmac-sha256
signed: "{timestamp}{body}"
signature: {from: header.X-Zendesk-Webhook-Signature, format: base64}
timestamp: {from: header.X-Zendesk-Webhook-Signature-Timestamp, format: rfc3339}
# A trigger's body is whatever its author wrote, so body.id may name a ticket.
id: [header.X-Zendesk-Webhook-Invocation-Id, sha256(body)]
type: body.type
on_conflict: acknowledge
headers: [X-Zendesk-Account-Id, X-Zendesk-Webhook-Id]
variants:
  # A bulk update can send one body many times within a second.
  - when: {body: "*"}
    guard: flag
order:
  # No `by`: each event is one change, such as a comment, which the next does not supersede.
  objects: [{types: "zen:event-type:*", key: [body.subject, body.account_id]}]
about:
  title: Zendesk
  secret: the webhook's signing secret
  setup: In Admin Center, under Apps and integrations, create a webhook with the URL for events, a trigger or an automation. Prefer a method with a body.
  retries: 3 times
  evidence: docs only
  note: GET and DELETE sign only the time, so a second one within the same second is kept as a conflict.
