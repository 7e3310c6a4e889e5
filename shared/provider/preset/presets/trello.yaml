algorithm: hmac-sha1
signed: "{body}{url}"
signature: {from: header.X-Trello-Webhook, format: base64}
# An application's API key is public, and anyone can use it to have their own board's actions signed and sent here.
pinned: {model: body.model.id}
# One action goes to the webhook of each model that it touches.
id: [body.action.id, body.model.id]
distinct: [body.action.type, body.action.date]
type: body.action.type
# These hold the state of the watched model and of the webhook, which can change before a retry.
volatile: [body.model, body.webhook]
on_conflict: acknowledge
# callbackURL includes the query, where a team may have put a secret.
credentials: body.webhook.callbackURL
variants:
  - when: {method: HEAD}
    algorithm: none
    handshake: {status: 200}
order:
  objects: [{key: body.action.data.card.id, by: body.action.date}]
  wait: 2s
about:
  title: Trello
  secret: the application's secret, not its API key or a token
  pin: {model: 5abbe4b7ddc1b351ef961414}
  setup: Pin the ids of the boards, cards or members to watch. For each, POST to /1/tokens/TOKEN/webhooks with the URL as callbackURL and the id as idModel.
  retries: 3 times
  evidence: docs only
  note: "The URL is signed exactly as you gave it to Trello. An action carries only a change, so do not use late: skip."
