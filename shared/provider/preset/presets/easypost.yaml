algorithm: hmac-sha256
signature: {from: header.X-Hmac-Signature, prefix: hmac-sha256-hex=}
id: body.id
type: body.description
# These track the event's own delivery.
volatile: [body.pending_urls, body.completed_urls, body.status, body.updated_at]
on_conflict: acknowledge
order:
  objects: [{key: body.result.id, by: body.created_at}]
  first: ["*.created", report.new]
  wait: 2s
about:
  title: EasyPost
  secret: the webhook_secret that you chose
  setup: Create a webhook with the URL and a webhook_secret. Without one, EasyPost does not sign.
  retries: for 24 hours
  evidence: published example
  note: Choose an ASCII secret. EasyPost signs with the NFKD form of any other, so you would have to store that form.
