algorithm: token
signature: {from: header.Authorization}
batch: body.data.events
id: item.uuid
type: item.eventType
# Okta asks for an empty answer.
reply: {status: 200}
on_conflict: acknowledge
variants:
  - when: {method: GET, header.X-Okta-Verification-Challenge: "*"}
    handshake:
      content_type: application/json
      body: '{"verification":"{header.X-Okta-Verification-Challenge}"}'
order:
  objects: [{types: [user.lifecycle.*], key: item.target.0.id, by: item.published}]
  wait: 2s
about:
  title: Okta event hooks
  secret: the whole value that you chose for the Authorization header
  setup: Register the hook at /api/v1/eventHooks with the URL, the event types and the secret as the Authorization header. Then have Okta verify it.
  retries: once, and not after a 4xx
  evidence: docs only
  note: Okta waits 3 seconds for an answer. Inline hooks need your own answer, so they cannot go through Postern.
