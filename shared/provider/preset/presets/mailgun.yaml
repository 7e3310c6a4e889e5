algorithm: hmac-sha256
signed: "{timestamp}{body.signature.token}"
signature: {from: body.signature.signature}
timestamp: {from: body.signature.timestamp}
# The tolerance is long because a retry may keep the signature and timestamp of the first try.
tolerance: 9h
# An id is unique only within a day.
id: [body.event-data.id, body.event-data.timestamp]
distinct: [body.event-data.event, body.event-data.recipient]
type: body.event-data.event
volatile: body.signature
variants:
  # An inbound route, as a form or as multipart.
  - when: {form.token: "*"}
    signed: "{timestamp}{form.token}"
    signature: {from: form.signature}
    timestamp: {from: form.timestamp}
    id: none
    distinct: []
    type: form.event|text.inbound
    volatile: [form.timestamp, form.token, form.signature]
order:
  # No `by`: a click does not supersede a delivery.
  objects: [{key: [body.event-data.message.headers.message-id, body.event-data.recipient]}]
about:
  title: Mailgun
  secret: the webhook signing key
  setup: In the control panel, open Webhooks and add the URL for each event type. For inbound mail, have a route forward to the URL.
  retries: for 8 hours, but not delivery notices
  evidence: published example
  note: "No event data is signed: the signature only shows that its token is Mailgun's, and Postern accepts each token once. Mail from a route has the type inbound."
