algorithm: hmac-sha256
signed: "{timestamp}.{body}"
signature: {from: header.Mux-Signature, prefix: v1=}
timestamp: {from: header.Mux-Signature, prefix: t=}
id: body.id
type: body.type
volatile: body.attempts
# With these, anyone can broadcast as the stream.
credentials: [body.data.stream_key, body.data.srt_passphrase, body.data.simulcast_targets.*.stream_key]
order:
  objects: [{key: [body.object.id, body.object.type], by: body.created_at}]
  wait: 2s
about:
  title: Mux
  secret: the webhook's signing secret
  setup: In the dashboard's Settings, add a webhook with the URL for your environment.
  retries: for 24 hours
  evidence: vendor's SDK
