algorithm: jwt
signature: {from: body.signedPayload}
jwt:
  alg: ES256
  # The root also vouches for developers' own certificates, which lack the leaf's extension.
  chain: {leaf: 1.2.840.113635.100.6.11.1, intermediate: 1.2.840.113635.100.6.2.1, signed_at: claim.signedDate}
# No timestamp: a retry keeps its signedDate for almost a week.
pinned:
  bundle_id: claim.data.bundleId|claim.summary.bundleId|claim.appData.bundleId
  environment: claim.data.environment|claim.summary.environment|claim.appData.environment
may_pin:
  app_apple_id: claim.data.appAppleId|claim.summary.appAppleId|claim.appData.appAppleId|claim.externalPurchaseToken.appAppleId
id: claim.notificationUUID
type: [claim.notificationType, claim.subtype]
# Apple's signature differs each time that it signs a notification.
volatile: body.signedPayload
variants:
  # An external purchase token names no environment, but its id shows it.
  - when: {claim.externalPurchaseToken.externalPurchaseId: "SANDBOX*"}
    pinned: {bundle_id: claim.externalPurchaseToken.bundleId, environment: text.Sandbox}
    may_pin: {}
  - when: {claim.externalPurchaseToken.bundleId: "*"}
    pinned: {bundle_id: claim.externalPurchaseToken.bundleId, environment: text.Production}
  # An app has no Apple ID in the sandbox.
  - when: {claim.data.environment|claim.summary.environment|claim.appData.environment: Sandbox}
    may_pin: {}
order:
  objects: [{key: claim.data.signedTransactionInfo.originalTransactionId|claim.data.signedRenewalInfo.originalTransactionId, by: claim.signedDate}]
about:
  title: Apple App Store
  secret: Apple Root CA G3 in PEM, from `openssl x509 -inform der -in AppleRootCA-G3.cer`
  pin: {bundle_id: com.example.app, environment: Production}
  setup: In App Store Connect, open the app's App Information and enter the URL under App Store Server Notifications. Choose Version 2.
  retries: 5 times in 157 hours
  evidence: published example
  note: The environment is Production or Sandbox, where purchases cost nothing. Also pin app_apple_id, from App Information, to have it checked in production. Unless you enter a sandbox URL, Apple sends both to the production URL. Your service gets the body as Apple sent it, and decodes signedPayload. Certificates are not checked for revocation.
