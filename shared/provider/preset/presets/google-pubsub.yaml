algorithm: jwt
signature: {from: header.Authorization, prefix: "Bearer "}
jwt:
  alg: RS256
  keys_url: https://www.googleapis.com/oauth2/v3/certs
  claims: {iss: ["https://accounts.google.com", accounts.google.com], email_verified: "true"}
# No timestamp: one token serves for an hour, until its exp.
# Anyone can get a token for any audience, so the account is pinned too.
pinned: {audience: claim.aud, service_account: claim.email}
inner: {from: body.message.data, format: base64}
# A message's id is unique only within a topic, which the request does not name. An unwrapped message has no id.
id: [body.message.messageId|unique, body.subscription]
type: body.message.attributes.eventType|body.message.attributes.ce-type|body.subscription
volatile: body.deliveryAttempt
# A 409 would be retried, and slow the whole subscription.
on_conflict: acknowledge
# Google's guides have the endpoint's URL carry a token.
credentials: query.token
order:
  objects: [{key: [body.message.orderingKey, body.subscription], by: body.message.publishTime}]
about:
  title: Google Cloud Pub/Sub
  secret: none, since Google's keys are fetched
  pin: {audience: "https://hooks.example.com/hooks/google", service_account: push@example-project.iam.gserviceaccount.com}
  setup: Create a push subscription with the URL as its endpoint. Enable authentication with the pinned service account and audience, and leave payload unwrapping off.
  retries: until the message expires, by default for 7 days
  evidence: vendor's SDK
  note: The token does not cover the body, so whoever sees one can forge messages for up to an hour. The type is the attribute eventType or ce-type, or else the subscription. Fields such as `inner.emailAddress` read the JSON in message.data. With payload unwrapping, a retry is a new event.
