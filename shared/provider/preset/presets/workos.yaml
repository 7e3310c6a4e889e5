algorithm: hmac-sha256
signed: "{timestamp}.{body}"
signature: {from: header.WorkOS-Signature, prefix: v1=}
timestamp: {from: header.WorkOS-Signature, prefix: t=, format: milliseconds}
id: body.id
type: body.event
order:
  objects:
    # A directory's membership has no id of its own.
    - {types: dsync.group.user_*, key: [body.data.user.id, body.data.group.id], by: body.created_at}
    - types: [dsync.*, user.*, organization.*, organization_domain.*, organization_membership.*, invitation.*, session.*]
      key: body.data.id
      by: body.created_at
  first: "*.created"
  last: "*.deleted"
  wait: 2s
about:
  title: WorkOS
  secret: the endpoint's webhook secret
  setup: Add the URL as a webhook endpoint in the WorkOS Dashboard, and choose its events.
  retries: for 3 days in production
  evidence: vendor's SDK
