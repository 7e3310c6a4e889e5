algorithm: hmac-sha256
key: {prefix: whsec_, format: base64}
signed: "{header.webhook-id|header.svix-id}.{timestamp}.{body}"
signature: {from: header.webhook-signature|header.svix-signature, prefix: "v1,", format: base64}
timestamp: {from: header.webhook-timestamp|header.svix-timestamp}
id: header.webhook-id|header.svix-id
type: body.type
variants:
  - when: {secret: whpk_*}
    algorithm: ed25519
    key: {prefix: whpk_}
    signature: {prefix: "v1a,"}
about:
  title: Standard Webhooks (Svix, OpenAI, Resend, Clerk)
  secret: the whsec_ signing secret, or the whpk_ public key
  setup: In the sender's webhook settings, add the URL as an endpoint and choose the events.
  retries: up to the sender; Svix for 27 hours
  evidence: published example
