algorithm: hmac-sha256
signature: {from: header.X-Dropbox-Signature}
# Separate changes send identical requests.
can_recur: true
variants:
  - when: {method: GET, query.challenge: "*"}
    algorithm: none
    handshake: {body: "{query.challenge}"}
about:
  title: Dropbox
  secret: the app secret
  setup: On the app's page in the App Console, add the URL as a webhook URI.
  retries: for 10 minutes
  evidence: docs only
  note: A request only says that something changed, so each one is delivered. That includes a retry or a replay, which is flagged like any request that repeats an earlier body.
