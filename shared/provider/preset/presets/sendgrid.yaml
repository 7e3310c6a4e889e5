algorithm: ecdsa-p256
key: {format: base64}
signed: "{timestamp}{body}"
signature: {from: header.X-Twilio-Email-Event-Webhook-Signature, format: base64}
timestamp: {from: header.X-Twilio-Email-Event-Webhook-Timestamp}
# The tolerance is long because a retry may keep the signature and timestamp of the first try.
tolerance: 25h
batch: body
id: item.sg_event_id
type: item.event
on_conflict: acknowledge
order:
  # No `by`: a click does not supersede a delivery.
  objects: [{key: item.sg_message_id}]
about:
  title: SendGrid
  secret: the verification key
  setup: In Settings, open Mail Settings, then Event Webhooks, add the URL, choose the events, and turn on Signed Event Webhook.
  retries: for 24 hours
  evidence: published example
