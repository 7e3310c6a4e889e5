algorithm: hmac-sha1
key: {from: sha1(secret.private_key), format: hex}
signed: "{form.bt_payload}"
# Braintree's SDKs also take a payload that has lost its last line break.
line_break_optional: true
# A list of public_key|signature pairs, joined by &.
signature: {from: form.bt_signature, separator: "&", label: "{secret.public_key}|"}
inner: {from: form.bt_payload, format: base64}
# A notification has no id, so a hash of its payload is the id.
type: xml.notification.kind
volatile: unsigned
order:
  objects:
    - {types: subscription_*, key: xml.notification.subject.subscription.id, by: xml.notification.timestamp}
    - {types: dispute_*, key: xml.notification.subject.dispute.id, by: xml.notification.timestamp}
    - {types: transaction_*, key: xml.notification.subject.transaction.id, by: xml.notification.timestamp}
  first: dispute_opened
  last: [subscription_canceled, subscription_expired]
  wait: 2s
about:
  title: Braintree
  secret: JSON with the public_key and private_key of an API key
  setup: In the Control Panel, open API, then Webhooks, and create a webhook with the URL and the notifications.
  retries: each hour for 24 hours, or 3 in the sandbox
  evidence: vendor's SDK
  note: The form is delivered as it came, for Braintree's SDK to parse. A notification has no id, but holds its time, so an equal one is a retry.
