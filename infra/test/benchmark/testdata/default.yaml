sources:
  payments:
    provider: hmac-sha256
    routes:
      - to: [bus]

destinations:
  bus:
    eventbridge: {bus: default}
