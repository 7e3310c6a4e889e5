package local

import (
	"context"
	"fmt"
	"strconv"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"
	"postern/shared/platform/cloud"
)

// provision creates the template's table and queues, and a bucket.
func provision(ctx context.Context, cfg aws.Config, t template, names *cloud.Names) (err error) {
	if err := createTable(ctx, dynamodb.NewFromConfig(cfg), names.Table, t.Resources.Table.Properties); err != nil {
		return fmt.Errorf("create the table: %w", err)
	}
	queues := sqs.NewFromConfig(cfg)
	var deadARN string
	names.DeadLetterURL, deadARN, err = createQueue(ctx, queues, names.Table+"-dead", t.Resources.Dead.Properties, "")
	if err != nil {
		return fmt.Errorf("create the dead-letter queue: %w", err)
	}
	names.QueueURL, _, err = createQueue(ctx, queues, names.Table+"-work", t.Resources.Work.Properties, deadARN)
	if err != nil {
		return fmt.Errorf("create the work queue: %w", err)
	}
	if _, err := cloud.NewS3Client(cfg).CreateBucket(ctx, &s3.CreateBucketInput{Bucket: &names.Bucket}); err != nil {
		return fmt.Errorf("create the bucket: %w", err)
	}
	return nil
}

func createTable(ctx context.Context, client *dynamodb.Client, name string, p tableProperties) error {
	input := &dynamodb.CreateTableInput{TableName: &name, BillingMode: types.BillingModePayPerRequest, KeySchema: keySchema(p.Keys)}
	for _, a := range p.Attributes {
		input.AttributeDefinitions = append(input.AttributeDefinitions, types.AttributeDefinition{
			AttributeName: &a.Name, AttributeType: types.ScalarAttributeType(a.Type),
		})
	}
	for _, index := range p.Indexes {
		input.GlobalSecondaryIndexes = append(input.GlobalSecondaryIndexes, types.GlobalSecondaryIndex{
			IndexName: &index.Name, KeySchema: keySchema(index.Keys),
			Projection: &types.Projection{ProjectionType: types.ProjectionType(index.Projection.Type), NonKeyAttributes: index.Projection.Attributes},
		})
	}
	if _, err := client.CreateTable(ctx, input); err != nil {
		return err
	}
	_, err := client.UpdateTimeToLive(ctx, &dynamodb.UpdateTimeToLiveInput{
		TableName: &name, TimeToLiveSpecification: &types.TimeToLiveSpecification{AttributeName: &p.TTL.Name, Enabled: aws.Bool(true)},
	})
	return err
}

func keySchema(keys []tableAttribute) (schema []types.KeySchemaElement) {
	for _, key := range keys {
		schema = append(schema, types.KeySchemaElement{AttributeName: &key.Name, KeyType: types.KeyType(key.KeyType)})
	}
	return schema
}

func createQueue(ctx context.Context, client *sqs.Client, name string, p queueProperties, deadARN string) (url, arn string, err error) {
	attributes := map[string]string{"MessageRetentionPeriod": strconv.Itoa(p.Retention)}
	if deadARN != "" {
		attributes["VisibilityTimeout"] = strconv.Itoa(p.Visibility)
		attributes["RedrivePolicy"] = fmt.Sprintf(`{"deadLetterTargetArn":%q,"maxReceiveCount":"%d"}`, deadARN, p.Redrive.MaxReceives)
	}
	created, err := client.CreateQueue(ctx, &sqs.CreateQueueInput{QueueName: &name, Attributes: attributes})
	if err != nil {
		return "", "", err
	}
	described, err := client.GetQueueAttributes(ctx, &sqs.GetQueueAttributesInput{
		QueueUrl: created.QueueUrl, AttributeNames: []sqstypes.QueueAttributeName{sqstypes.QueueAttributeNameQueueArn},
	})
	if err != nil {
		return "", "", err
	}
	return *created.QueueUrl, described.Attributes["QueueArn"], nil
}
