algorithm: hmac-sha512
signature: {from: header.X-Paystack-Signature}
type: body.event
variants:
  # These can happen twice, and the body holds no id or time of its own.
  - when: {body.event: [refund.*, customeridentification.*, dedicatedaccount.assign.failed, charge.dispute.remind, subscription.expiring_cards]}
    can_recur: true
order:
  objects:
    - {types: transfer.*, key: body.data.transfer_code, by: body.data.updatedAt|body.data.updated_at}
    - {types: charge.dispute.*, key: [body.data.id, text.dispute], by: body.data.updated_at}
    # No `by`: these objects do not say when they last changed. A refund has no id at first.
    - {types: refund.*, key: [body.data.transaction_reference, text.refund]}
    - {key: body.data.invoice_code|body.data.subscription_code|body.data.request_code}
  first: "*.create"
  wait: 2s
about:
  title: Paystack
  secret: the account's secret API key
  setup: In the dashboard's settings, enter the URL as the webhook URL.
  retries: for 72 hours
  evidence: docs only
  note: There is no event id, so equal bodies count as one event. Refunds, identifications, failed account assignments and reminders can recur with the same body. A retry or a replay of those is delivered too, flagged.
