algorithm: hmac-sha256
key: {format: html}
signature: {from: header.X-WC-Webhook-Signature, format: base64}
# Events of the same second share a delivery id.
id: [header.X-WC-Webhook-Delivery-ID, header.X-WC-Webhook-Topic, sha256(body)]
type: header.X-WC-Webhook-Topic
same_body_per_type: true
# Bodies can repeat: a deletion's body is only an id, and an action's body is only its name and argument.
guard: flag
on_conflict: acknowledge
headers: X-WC-Webhook-Source
variants:
  - when: {body: webhook_id=*}
    algorithm: none
    handshake: {status: 200}
order:
  # No `by`: date_modified_gmt has no offset, so it is not RFC 3339.
  objects: [{key: [body.id, header.X-WC-Webhook-Resource, header.X-WC-Webhook-Source]}]
about:
  title: WooCommerce
  secret: the webhook's secret
  setup: In WooCommerce's Settings, open Advanced, then Webhooks, add the URL with a secret, and choose a topic and the status Active.
  retries: never
  evidence: docs only
  note: Equal events of one topic within one second count as one.
