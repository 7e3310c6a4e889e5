algorithm: ed25519
key: {format: hex}
signed: "{timestamp}{body}"
signature: {from: header.X-Signature-Ed25519}
timestamp: {from: header.X-Signature-Timestamp, format: unix}
tolerance: 15m
id: body.id
type: body.event.type
reply: {status: 204, content_type: application/json}
variants:
  # Type 1 is an event here, and a ping on an interactions endpoint.
  - when: {body.event.type: "*"}
  - when: {body.type: "0"}
    handshake: {status: 204, content_type: application/json}
  - when: {body.type: "1"}
    handshake: {content_type: application/json, body: '{"type":1}'}
about:
  title: Discord
  secret: the application's public key
  setup: In the application's settings, open Webhooks, enter the URL as the endpoint, turn on Events, and choose them.
  retries: for 10 minutes
  evidence: docs only
  note: For webhook events. An interaction is recorded, but needs an answer that a gateway cannot give.
