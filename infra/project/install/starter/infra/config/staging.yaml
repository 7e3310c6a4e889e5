# The stack of `--config-env staging`. Give it destinations of its own, so that a test never reaches production.
sources:
  payments:
    provider: hmac-sha256
    routes:
      - to: [bus]

destinations:
  bus:
    eventbridge: {bus: default, prefix: postern-staging}
