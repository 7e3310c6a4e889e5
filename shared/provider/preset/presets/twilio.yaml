methods: [POST, GET]
algorithm: hmac-sha1
signed: "{url}{form}"
signature: {from: header.X-Twilio-Signature, format: base64}
# One message or call has many callbacks.
id: [form.MessageSid|form.CallSid, sha256(form)]
distinct: [method, path, query]
type: form.MessageStatus|form.SmsStatus|form.StatusCallbackEvent|form.TranscriptionEvent|form.StreamEvent|form.CallStatus|form.EventType|form.AnsweredBy|body.type
volatile: unsigned
reply: {content_type: text/xml, body: <Response/>}
variants:
  - when: {header.X-Twilio-Webhooks-Signature-Settings: "*algorithm=HMAC_SHA256*"}
    continue: true
    algorithm: hmac-sha256
  # Event Streams.
  - when: {query.bodySHA256: "*", body.0.specversion: "*"}
    signed: "{url}"
    body_hash: query.bodySHA256
    batch: body
    id: item.id
    distinct: []
    type: item.type
  - when: {query.bodySHA256: "*"}
    signed: "{url}"
    body_hash: query.bodySHA256
  - when: {method: GET}
    continue: true
    id: [query.MessageSid|query.CallSid, sha256(query)]
    type: query.MessageStatus|query.SmsStatus|query.StatusCallbackEvent|query.TranscriptionEvent|query.StreamEvent|query.CallStatus|query.EventType|query.AnsweredBy
  # These statuses use the same words as CallStatus, and can arrive in the same request as a CallStatus.
  - when: {form.TranscriptionStatus|query.TranscriptionStatus: "*"}
    type: [text.transcription, form.TranscriptionStatus|query.TranscriptionStatus]
  - when: {form.RecordingStatus|query.RecordingStatus: "*"}
    type: [text.recording, form.RecordingStatus|query.RecordingStatus]
order:
  objects: [{key: form.MessageSid|form.CallSid|query.MessageSid|query.CallSid}]
about:
  title: Twilio
  secret: the account's auth token, or the secret of the webhook's shared key
  setup: "In the Console, set the URL as a phone number's webhook, or pass it as a StatusCallback. Add #rp=5xx,ct,rt&rc=3 to it for more retries."
  retries: once, and only if it cannot connect
  evidence: published example
  note: "The answer is empty TwiML, so a call cannot be steered through Postern. Two callbacks with the same URL and fields count as one."
