algorithm: hmac-sha256
signature: {from: header.X-Line-Signature, format: base64}
batch: body.events
# Only the envelope names the bot, and LINE's SDKs expect it.
keep_envelope: true
id: item.webhookEventId
type: item.type
volatile: body.events.*.deliveryContext.isRedelivery
order:
  # No `by`: a message does not supersede the one before.
  objects: [{key: [item.source.groupId|item.source.roomId|item.source.userId, body.destination]}]
about:
  title: LINE Messaging API
  secret: the channel secret, under Basic settings
  setup: In the LINE Developers Console, set Webhook URL on the channel's Messaging API tab. Enable Use webhook and Webhook redelivery.
  retries: only with Webhook redelivery, for an undisclosed time
  evidence: published example
  note: A reply token lasts about a minute, so a delivery that Postern retries may carry an expired one.
