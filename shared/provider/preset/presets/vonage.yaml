algorithm: jwt
signature: {from: header.Authorization, prefix: "Bearer "}
jwt: {alg: HS256, claims: {iss: Vonage}}
body_hash: claim.payload_hash
timestamp: {from: claim.iat}
# A retry may keep its first token, and a 401 is not retried.
tolerance: 25h
# A call's events have no id and can repeat a status, so their id is a hash of the content, which includes the time.
id: [body.message_uuid, body.status]
distinct: [body.timestamp, body.message_type]
type: [body.channel, body.status|text.inbound]
variants:
  - when: {body.recording_uuid: "*"}
    type: [text.call, body.status|text.recording]
  - when: {body.conversation_uuid_to: "*"}
    type: [text.call, text.transfer]
  - when: {body.conversation_uuid: "*"}
    type: [text.call, body.status|text.other]
order:
  objects: [{key: body.message_uuid|body.uuid|body.call_uuid, by: body.timestamp}]
  first: ["*.submitted", call.started]
  last: ["*.read", call.completed]
  wait: 2s
about:
  title: Vonage (Messages, Voice)
  secret: the signature secret, in the Dashboard's settings, of the API key that owns the application
  setup: In the application, enter the URL as the inbound and status URLs for Messages, or as the event URL for Voice, with POST. In an older Voice application, turn on Use signed webhooks.
  retries: for 24 hours for Messages, after a 429 or 5xx
  evidence: vendor's SDK
  note: Types are like sms.inbound, whatsapp.delivered and call.completed. Callbacks by GET are refused, as are those of the SMS API, which signs another way. The answer URL, and any event that wants an NCCO in reply, must go straight to your service. Vonage says that an internal error can leave a callback unsigned, and Postern refuses it.
