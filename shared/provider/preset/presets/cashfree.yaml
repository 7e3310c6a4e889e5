algorithm: hmac-sha256
signed: "{timestamp}{body}"
signature: {from: header.X-Webhook-Signature, format: base64}
timestamp: {from: header.X-Webhook-Timestamp, format: unix}
# The tolerance is long because a retry may keep the signature and timestamp of the first try.
tolerance: 24h
# No id: X-Idempotency-Key is unsigned, and older versions lack it.
type: body.type
headers: X-Webhook-Version
variants:
  # A payment succeeds only once, so another event_time does not make another event.
  - when: {body.type: PAYMENT_SUCCESS_WEBHOOK}
    volatile: body.event_time
order:
  # No `by`: an order has several attempts, and a failed one does not supersede a success.
  objects: [{types: PAYMENT_*, key: body.data.order.order_id}]
about:
  title: Cashfree Payments
  secret: the Payment Gateway's client secret
  setup: In the dashboard, add the URL under Developers > Webhooks, or pass it as an order's notify_url.
  retries: by the endpoint's retry policy
  evidence: vendor's SDK
  note: Equal bodies count as one event. Raise tolerance if your retry policy lasts over a day. Webhooks that carry their signature in the body are refused.
