algorithm: hmac-sha256
signed: "{header.Twitch-Eventsub-Message-Id}{timestamp}{body}"
signature: {from: header.Twitch-Eventsub-Message-Signature, prefix: sha256=}
timestamp: {from: header.Twitch-Eventsub-Message-Timestamp, format: rfc3339}
tolerance: 10m
id: header.Twitch-Eventsub-Message-Id
type: body.subscription.type
on_conflict: acknowledge
variants:
  - when: {body.challenge: "*"}
    handshake: {body: "{body.challenge}"}
  - when: {header.Twitch-Eventsub-Message-Type: revocation}
    type: header.Twitch-Eventsub-Message-Type
about:
  title: Twitch EventSub
  secret: the subscription's secret
  setup: Call the API's Create EventSub Subscription for each event type, with the webhook transport, the URL as its callback, and a secret.
  retries: "yes"
  evidence: docs only
  note: "A revoked subscription arrives as the type \"revocation\"."
