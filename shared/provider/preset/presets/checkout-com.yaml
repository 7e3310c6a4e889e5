algorithm: hmac-sha256
signature: {from: header.Cko-Signature}
id: body.id
type: body.type
order:
  objects:
    # No `by`: each event is one action on the payment, and a refund does not supersede a capture.
    - {types: payment_*, key: body.data.id}
about:
  title: Checkout.com
  secret: the signature key of the workflow's webhook action
  setup: In the Dashboard, open Developers, then Webhooks, add the URL with a signature key, and choose the events.
  retries: 8 times in 30 hours
  evidence: docs only
