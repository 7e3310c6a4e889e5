algorithm: hmac-sha256
signature: {from: header.X-Razorpay-Signature}
id: header.X-Razorpay-Event-Id
type: body.event
on_conflict: acknowledge
order:
  objects:
    # Events about other objects include the payment too, so only these types are ordered by the payment.
    - {types: [payment.authorized, payment.captured, payment.failed], key: body.payload.payment.entity.id, by: body.created_at}
    - key: body.payload.dispute.entity.id|body.payload.refund.entity.id|body.payload.subscription.entity.id|body.payload.payout.entity.id
      by: body.created_at
    - key: body.payload.invoice.entity.id|body.payload.payment_link.entity.id|body.payload.order.entity.id
      by: body.created_at
  first: ["*.created", payment.authorized, subscription.authenticated]
  last: [payment.captured, "*.processed", "*.cancelled"]
  wait: 2s
about:
  title: Razorpay
  secret: the webhook's secret
  setup: In the Dashboard's Accounts & Settings, open Webhooks, add the URL with a secret, and choose the events.
  retries: for 24 hours
  evidence: published example
