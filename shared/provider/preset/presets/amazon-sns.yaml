algorithm: rsa-sha1
# This form of the text is for a message with no Subject.
# Naming the field anyway refuses an unsigned look-alike, such as "subject".
signed: "Message\n{body.Message}\nMessageId\n{body.MessageId}\n{body.Subject}Timestamp\n{body.Timestamp}\nTopicArn\n{body.TopicArn}\nType\n{body.Type}\n"
signature: {from: body.Signature, format: base64}
certificate:
  from: body.SigningCertURL
  # The pattern allows only regions, since anyone could own a bucket at sns.s3-us-west-2.amazonaws.com.
  host: 'sns\.[a-z]{2}(-gov)?-[a-z]+-[0-9]+\.amazonaws\.com(\.cn)?|sns\.eusc-[a-z]{2}-[a-z]+-[0-9]+\.amazonaws\.eu'
  path: '/SimpleNotificationService-[0-9A-Za-z]+\.pem'
# Any AWS customer can have a Message with line breaks signed.
# Requiring an exact Type fixes where the signed text ends, and so which topic that text names.
require: {body.Type: Notification}
pinned: {topic: body.TopicArn}
# Timestamp is the time of publishing. Retries take up to an hour, and a throttled subscription can lag.
timestamp: {from: body.Timestamp, format: rfc3339}
tolerance: 24h
inner: {from: body.Message}
id: body.MessageId
type: inner.eventType|inner.notificationType|body.Type
# These describe the delivery, and not the message.
volatile: [body.Timestamp, body.Signature, body.SignatureVersion, body.SigningCertURL, body.UnsubscribeURL]
# With any of these, a stranger could end the subscription or renew it.
credentials: [body.UnsubscribeURL, body.SubscribeURL, body.Token, header.X-Amz-Sns-Subscription-Arn]
variants:
  - when: {body.SignatureVersion: "2"}
    algorithm: rsa-sha256
    continue: true
  - when: {body.Type: SubscriptionConfirmation}
    signed: "Message\n{body.Message}\nMessageId\n{body.MessageId}\nSubscribeURL\n{body.SubscribeURL}\nTimestamp\n{body.Timestamp}\nToken\n{body.Token}\nTopicArn\n{body.TopicArn}\nType\n{body.Type}\n"
    require: {body.Type: SubscriptionConfirmation}
    handshake: {}
    visit: body.SubscribeURL
  # Visiting this message's SubscribeURL would subscribe again, so there is no `visit`.
  - when: {body.Type: UnsubscribeConfirmation}
    signed: "Message\n{body.Message}\nMessageId\n{body.MessageId}\nSubscribeURL\n{body.SubscribeURL}\nTimestamp\n{body.Timestamp}\nToken\n{body.Token}\nTopicArn\n{body.TopicArn}\nType\n{body.Type}\n"
    require: {body.Type: UnsubscribeConfirmation}
  - when: {body.Subject: "*"}
    signed: "Message\n{body.Message}\nMessageId\n{body.MessageId}\nSubject\n{body.Subject}\nTimestamp\n{body.Timestamp}\nTopicArn\n{body.TopicArn}\nType\n{body.Type}\n"
    require: {body.Type: Notification}
about:
  title: Amazon SNS, and SES through it
  secret: none; Amazon's certificate is fetched
  pin: {topic: "arn:aws:sns:us-east-1:123456789012:mail-events"}
  setup: Deploy the source with the topic's ARN pinned, then create an HTTPS subscription to that topic with the URL. Postern confirms it.
  retries: 3 times, 20 seconds apart; a delivery policy can extend that to an hour
  evidence: vendor's SDK
  note: >-
    Leave raw message delivery off, since a raw message has no signature and is refused. The envelope is delivered with its UnsubscribeURL redacted, and its MessageAttributes are not signed.
    Lengthen the delivery policy, since SNS drops a message after its last retry.
    The type is the eventType or notificationType in Message, as SES sends them, or else Notification or UnsubscribeConfirmation.
