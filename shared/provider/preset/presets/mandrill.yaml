algorithm: hmac-sha1
signed: "{url}{form}"
signature: {from: header.X-Mandrill-Signature, format: base64}
# No `id`: _id is the message's, and all its events share it.
batch: form.mandrill_events
type: [item.event|item.type, item.action]
# A batch that fails holds up those behind it.
on_conflict: acknowledge
variants:
  - when: {method: HEAD}
    algorithm: none
    handshake: {}
  # The test of a new URL is signed with a key that everyone knows, which proves nothing.
  - when: {form.mandrill_events: "[]"}
    algorithm: none
    handshake: {}
order:
  # No `by`: a click does not supersede a delivery.
  objects: [{key: item._id|item.msg._id}]
about:
  title: Mailchimp Transactional (Mandrill)
  secret: the webhook's key
  setup: In Settings, open Webhooks and add a webhook with the URL and the events. Its key is then in the Key column.
  retries: yes, for a time that is unconfirmed
  evidence: docs only
  note: The URL is signed exactly as you entered it, so set public_url if Postern sees another. Each event is delivered as JSON. Events have no id, but each holds its time, so an equal one is a retry.
