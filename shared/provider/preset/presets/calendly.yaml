algorithm: hmac-sha256
signed: "{timestamp}.{body}"
signature: {from: header.Calendly-Webhook-Signature, prefix: v1=}
timestamp: {from: header.Calendly-Webhook-Signature, prefix: t=}
# The tolerance is long because a retry may keep the signature and timestamp of the first try.
tolerance: 25h
# There is no id: payload.uri names the object, which has several events.
type: body.event
# A day of failures disables the subscription for good.
on_conflict: acknowledge
order:
  objects: [{types: invitee.*, key: body.payload.uri, by: body.payload.updated_at}]
  first: invitee.created
  last: invitee.canceled
  wait: 2s
about:
  title: Calendly
  secret: the signing_key that you chose, or the OAuth app's webhook signing key
  setup: Create a subscription with POST /webhook_subscriptions, giving the URL as url. With a personal access token, give a signing_key too.
  retries: for 24 hours, then it disables the subscription
  evidence: docs only
  note: Events have no id, so only an equal body counts as a retry. A rescheduling comes as invitee.canceled and invitee.created, for two invitees.
