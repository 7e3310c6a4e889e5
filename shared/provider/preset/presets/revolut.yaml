algorithm: hmac-sha256
signed: "v1.{timestamp}.{body}"
signature: {from: header.Revolut-Signature, prefix: v1=}
timestamp: {from: header.Revolut-Request-Timestamp, format: milliseconds}
type: body.event
variants:
  # These can happen twice to one object, and the body holds no id and no time.
  - when: {body.event: [ORDER_PAYMENT_*, ORDER_INCREMENTAL_*, SUBSCRIPTION_OVERDUE, DISPUTE_ACTION_REQUIRED, DISPUTE_UNDER_REVIEW]}
    can_recur: true
    distinct: header.Revolut-Request-Timestamp
order:
  objects:
    - {types: [Transaction*, PayoutLink*], key: body.data.id, by: body.timestamp}
    - {key: body.dispute_id|body.payout_id|body.order_id|body.subscription_id}
  first: "*Created"
  wait: 2s
about:
  title: Revolut (Merchant, Business)
  secret: the webhook's signing secret, wsk_ included
  setup: Create a webhook with the URL and its events through the Merchant API, or the Business API's Webhooks v2. The answer holds the signing secret.
  retries: 3 times, 10 minutes apart
  evidence: published example
  note: There is no event id, so equal bodies count as one event. ORDER_PAYMENT_*, ORDER_INCREMENTAL_*, SUBSCRIPTION_OVERDUE and the events of an open dispute can recur with the same body. A retry of those cannot be told from a second event, so it is delivered too, flagged.
