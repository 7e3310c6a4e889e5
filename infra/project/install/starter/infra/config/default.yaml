# Check it with `postern check`; docs/configuration.md lists every key.
sources:
  payments: # POST /hooks/payments
    provider: hmac-sha256
    routes:
      - to: [bus]

destinations:
  bus:
    eventbridge: {bus: default}
