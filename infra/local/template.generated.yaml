# Generated from template.yaml by `go generate ./infra/local`. Do not edit.
Parameters:
    ProcessConcurrency:
        Default: 4
Resources:
    EventTable:
        Properties:
            AttributeDefinitions:
                - AttributeName: pk
                  AttributeType: S
                - AttributeName: lane
                  AttributeType: S
                - AttributeName: lane_at
                  AttributeType: "N"
                - AttributeName: timeline
                  AttributeType: S
                - AttributeName: received_at
                  AttributeType: "N"
            KeySchema:
                - AttributeName: pk
                  KeyType: HASH
            GlobalSecondaryIndexes:
                - IndexName: lanes
                  KeySchema:
                    - AttributeName: lane
                      KeyType: HASH
                    - AttributeName: lane_at
                      KeyType: RANGE
                  Projection:
                    ProjectionType: INCLUDE
                    NonKeyAttributes:
                        - source
                        - type
                        - received_at
                - IndexName: timeline
                  KeySchema:
                    - AttributeName: timeline
                      KeyType: HASH
                    - AttributeName: received_at
                      KeyType: RANGE
                  Projection:
                    ProjectionType: INCLUDE
                    NonKeyAttributes:
                        - source
                        - type
            TimeToLiveSpecification:
                AttributeName: expires_at
    WorkQueue:
        Properties:
            VisibilityTimeout: 270
            MessageRetentionPeriod: 345600
            RedrivePolicy:
                maxReceiveCount: 20
    DeadLetterQueue:
        Properties:
            MessageRetentionPeriod: 1209600
    ReceiveFunction:
        Properties:
            Timeout: 25
    ProcessFunction:
        Properties:
            Timeout: 270
