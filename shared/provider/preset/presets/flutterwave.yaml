algorithm: token
signature: {from: header.verif-hash}
# No id: data.id names the transaction, which can have several events.
type: body.event|body.type
variants:
  # Version 4 is recognised by its body, because a stored event has no signature header.
  - when: {body.type: "*", body.timestamp: "*"}
    algorithm: hmac-sha256
    signature: {from: header.flutterwave-signature, format: base64}
    # Flutterwave's API reference calls the id `webhook_id`, and its guide to webhooks calls it `id`.
    id: body.id|body.webhook_id
    distinct: [body.type, body.data.id, body.data.status]
    volatile: body.timestamp
order:
  objects: [{types: charge.*, key: [body.data.id, text.charge]}, {types: transfer.*, key: [body.data.id, text.transfer]}]
about:
  title: Flutterwave
  secret: the secret hash that you chose
  setup: In the dashboard, open Settings > Webhooks. Enter the URL and a random secret hash, and enable retries.
  retries: 3 times, 30 minutes apart, if enabled
  evidence: docs only
  note: "Version 3 sends the secret itself, so whoever sees one request can forge any. It has no event id, so equal bodies count as one event. Version 4 is verified as an HMAC, though some of Flutterwave's examples compare its header with the secret."
