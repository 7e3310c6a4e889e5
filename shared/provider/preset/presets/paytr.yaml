algorithm: hmac-sha256
key: {from: secret.merchant_key}
signed: "{form.merchant_oid}{secret.merchant_salt}{form.status}{form.total_amount}"
signature: {from: form.hash, format: base64}
id: form.merchant_oid
type: form.status
volatile: unsigned
reply: {body: OK}
on_conflict: acknowledge
variants:
  # The Link API.
  - when: {form.callback_id: "*"}
    signed: "{form.callback_id}{form.merchant_oid}{secret.merchant_salt}{form.status}{form.total_amount}"
api_url: https://www.paytr.com
api_auth: paytr
confirm:
  # The API knows only successful payments.
  types: success
  url: /odeme/durum-sorgu
  form: {merchant_oid: "{form.merchant_oid}"}
  found: {body.status: success}
  match: {form.total_amount: cents(payment_total)}
about:
  title: PayTR
  secret: JSON with merchant_key and merchant_salt
  setup: In the Merchant Panel's settings, enter the URL as the callback URL (Bildirim URL). For the Link API, pass it when you create each link.
  retries: each minute
  evidence: docs only
  note: Only an order's first result is delivered, as PayTR asks; another is kept as a conflict. test_mode is unsigned. Transfer, cashout and interim notices are refused, since their signature leaves out the status.
