algorithm: hmac-sha256
key: {format: hex}
batch: body.notificationItems
keep_envelope: true
signed: "{item.NotificationRequestItem.pspReference}:{item.NotificationRequestItem.originalReference}:\
  {item.NotificationRequestItem.merchantAccountCode}:{item.NotificationRequestItem.merchantReference}:\
  {item.NotificationRequestItem.amount.value}:{item.NotificationRequestItem.amount.currency}:\
  {item.NotificationRequestItem.eventCode}:{item.NotificationRequestItem.success}"
signature: {from: item.NotificationRequestItem.additionalData.hmacSignature, format: base64}
id: [item.NotificationRequestItem.pspReference, item.NotificationRequestItem.eventCode, item.NotificationRequestItem.success]
type: item.NotificationRequestItem.eventCode
# A report's reference is its file name, which merchant accounts share.
# A token's reference is shared by the payments that use the token.
distinct: [item.NotificationRequestItem.merchantAccountCode, item.NotificationRequestItem.originalReference]
volatile: unsigned
reply: {body: "[accepted]"}
on_conflict: acknowledge
variants:
  # Banking and Management webhooks. The body must start with {, or a payment's signed string could pass for a body.
  - when: {header.HmacSignature: "*", body: "{*"}
    signed: "{body}"
    signature: {from: header.HmacSignature}
    batch: []
    id: none
    distinct: []
    type: body.type|body.eventType
    volatile: []
  # Two disputes of one payment can both carry the payment's reference.
  - when: {item.NotificationRequestItem.eventCode: [CHARGEBACK_REVERSED, SECOND_CHARGEBACK, PREARBITRATION_*]}
    distinct: [item.NotificationRequestItem.merchantAccountCode, item.NotificationRequestItem.originalReference, item.NotificationRequestItem.amount.value]
  # A dispute can have several comments, which differ only in unsigned fields.
  - when: {item.NotificationRequestItem.eventCode: ISSUER_COMMENTS}
    guard: flag
    distinct:
      - item.NotificationRequestItem.additionalData.issuerComments\.type
      - item.NotificationRequestItem.additionalData.issuerComments\.fullText
  - when: {item.NotificationRequestItem.eventCode: INFORMATION_SUPPLIED}
    guard: flag
    distinct: item.NotificationRequestItem.eventDate
order:
  objects:
    # No `by`: a refund does not supersede a capture, and eventDate is unsigned and can change on a retry.
    - {key: item.NotificationRequestItem.originalReference|item.NotificationRequestItem.pspReference}
    - {types: balancePlatform.transfer.*, key: [body.data.id, text.transfer], by: body.data.sequenceNumber}
  wait: 2s
about:
  title: Adyen
  secret: the webhook's HMAC key
  setup: In the Customer Area, open Developers, then Webhooks, add the URL, choose the JSON method, and generate an HMAC key.
  retries: for 30 days
  evidence: published example
  note: Of two copies the first is delivered, though unsigned fields may be newer in the second. A dispute's later ISSUER_COMMENTS or INFORMATION_SUPPLIED is flagged.
