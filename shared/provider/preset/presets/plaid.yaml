algorithm: jwt
signature: {from: header.Plaid-Verification}
jwt: {alg: ES256, keys_api: plaid, keys_url: "https://production.plaid.com/webhook_verification_key/get"}
body_hash: claim.request_body_sha256
timestamp: {from: claim.iat}
# There is no event id, and separate events have equal bodies.
id: [claim.iat, claim.request_body_sha256]
type: [body.webhook_type, body.webhook_code]
# The event that acknowledges a change of URL holds the new URL, which ends in the secret.
credentials: body.new_webhook_url
order:
  objects: [{key: body.item_id}]
about:
  title: Plaid
  secret: JSON with your client_id and secret, with which Plaid's keys are fetched, and a url_secret that you choose, as from `openssl rand -hex 16`
  setup: Add ?secret= and your url_secret to the URL, and pass that as `webhook` to /link/token/create. Some products, such as Identity Verification, take it in the Dashboard instead.
  retries: for 24 hours
  evidence: docs only
  note: "Plaid signs with one key for all its customers, and nothing names the customer, so only the secret in the URL shows that an event is yours. Postern neither stores nor delivers it. Equal bodies are one event only if signed in the same second, so a retry can be delivered as a new event. For the sandbox, set `jwt: {keys_url: \"https://sandbox.plaid.com/webhook_verification_key/get\"}`."
