algorithm: rsa-sha256
signature: {from: header.X-Signature-SHA256, format: base64}
pinned: {subscription: body.subscription_id}
# No id: X-Delivery-Id is unsigned, and is not known to stay the same on a retry.
type: body.event_type
variants:
  # A test looks like a real event, and can come before the subscription has an id.
  - when: {body.subscription_id: 00000000-0000-0000-0000-000000000000}
    pinned: {}
    handshake: {}
  - when: {header.X-Test-Notification: "true"}
    pinned: {}
    handshake: {}
  # Without occurred_at, two events may differ only in sent_at.
  - when: {body.data.occurred_at: "*"}
    volatile: body.sent_at
order:
  objects: [{types: "transfers#state-change", key: [body.data.resource.id, text.transfer], by: body.data.occurred_at}]
  wait: 2s
about:
  title: Wise
  secret: Wise's public key for production or the sandbox, in PEM, from its guide to event handling
  pin: {subscription: 3f2b8c1e-7a4d-4e5f-9b6a-0c1d2e3f4a5b}
  setup: >-
    Deploy with a placeholder such as `pin: {subscription: pending}`, then create a subscription with the URL for each event type, in the Developer Hub or by API.
    Pin the list of their ids and deploy again; Wise retries what was refused meanwhile.
  retries: up to 25 times in 2 weeks
  evidence: published example
  note: >-
    Test notifications are answered and not delivered. Events have no id, so they are compared by content. Where one has no occurred_at,
    as in transfers#active-cases, a retry with a new sent_at is delivered again.
