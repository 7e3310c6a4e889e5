algorithm: hmac-sha256
key: {from: secret.secret_key|secret}
signed: "{secret.secret_key|secret}{body.iyziEventType}{body.paymentId}{body.paymentConversationId}{body.status}"
signature: {from: header.X-IYZ-SIGNATURE-V3}
# iyziReferenceCode is unsigned, and may change on a retry.
id: [body.paymentId, body.iyziEventType, body.status, body.paymentConversationId]
type: [body.iyziEventType, body.status]
volatile: unsigned
variants:
  # A second refund or failed renewal has the signed fields of the first. A retry keeps the time of its first try.
  - when: {body.iyziEventType: ["*REFUND*", subscription.order.failure]}
    continue: true
    guard: flag
    distinct: body.iyziEventTime
  - when: {body.token: "*"}
    signed: "{secret.secret_key|secret}{body.iyziEventType}{body.iyziPaymentId}{body.token}{body.paymentConversationId}{body.status}"
    id: [body.token, body.iyziPaymentId, body.iyziEventType, body.status]
  - when: {body.subscriptionReferenceCode: "*", secret.merchant_id: "*"}
    signed: "{secret.merchant_id}{secret.secret_key}{body.iyziEventType}{body.subscriptionReferenceCode}\
      {body.orderReferenceCode}{body.customerReferenceCode}"
    id: [body.subscriptionReferenceCode, body.orderReferenceCode, body.iyziEventType]
    type: body.iyziEventType
api_url: https://api.iyzipay.com
api_auth: iyzico
confirm:
  # The API reports a failed payment as an error.
  types: ["*AUTH.SUCCESS", PAYMENT_API.SUCCESS, BALANCE.SUCCESS]
  url: /payment/detail
  json: {paymentId: "{body.paymentId}"}
  found: {body.status: success}
  match: {body.paymentId: paymentId, body.status: paymentStatus}
  variants:
    - when: {body.token: "*"}
      url: /payment/iyzipos/checkoutform/auth/ecom/detail
      json: {token: "{body.token}"}
      match: {body.iyziPaymentId: paymentId, body.status: paymentStatus}
order:
  # No `by`: iyziEventTime is unsigned, and a refund does not supersede its payment.
  objects: [{key: body.subscriptionReferenceCode|body.paymentId|body.iyziPaymentId}]
about:
  title: iyzico
  secret: the API secret key; for subscriptions, JSON with secret_key and merchant_id
  setup: In the Merchant Portal's Settings, open Merchant Settings and enter the URL under Merchant Notifications. Ask iyzico to enable the V3 signature for the account.
  retries: 3 times in 30 minutes
  evidence: published example
  note: A second refund or failed renewal differs only in unsigned fields, so it is flagged.
