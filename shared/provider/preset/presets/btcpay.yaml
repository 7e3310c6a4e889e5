algorithm: hmac-sha256
signature: {from: header.BTCPay-Sig, prefix: sha256=}
# A redelivery gets a new deliveryId, but keeps its originalDeliveryId and its timestamp.
id: body.originalDeliveryId
type: body.type
volatile: [body.deliveryId, body.isRedelivery]
order:
  objects:
    - {types: Invoice*, key: body.invoiceId, by: body.timestamp}
    - {types: Payout*, key: body.payoutId, by: body.timestamp}
    - {types: PaymentRequest*, key: body.paymentRequestId, by: body.timestamp}
  first: "*Created"
  last: InvoiceSettled
  wait: 2s
about:
  title: BTCPay Server
  secret: the webhook's secret
  setup: In the store's settings, open Webhooks and create one with the URL. Keep Automatic redelivery on.
  retries: 8 times in about an hour, but not after a 401
  evidence: docs only
  note: A redelivery by hand is a duplicate too. Two webhooks give one event two ids.
