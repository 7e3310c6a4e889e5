// Plain is the yardstick of the benchmark: a webhook receiver as one would first write it, on the
// SDK's defaults. It checks an HMAC, stores the body unless its id is known, and queues the id.
package main

import (
	"context"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"errors"
	"log"
	"log/slog"
	"net/http"
	"os"

	"github.com/aws/aws-lambda-go/events"
	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/config"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb"
	"github.com/aws/aws-sdk-go-v2/service/dynamodb/types"
	"github.com/aws/aws-sdk-go-v2/service/secretsmanager"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
)

type receiver struct {
	key   []byte
	table *dynamodb.Client
	queue *sqs.Client
}

func main() {
	ctx := context.Background()
	cfg, err := config.LoadDefaultConfig(ctx)
	if err != nil {
		log.Fatal(err)
	}
	name := os.Getenv("POSTERN_SECRET_PREFIX") + "signing/payments"
	secret, err := secretsmanager.NewFromConfig(cfg).GetSecretValue(ctx, &secretsmanager.GetSecretValueInput{SecretId: &name})
	if err != nil {
		log.Fatal(err)
	}
	r := receiver{key: []byte(aws.ToString(secret.SecretString)), table: dynamodb.NewFromConfig(cfg), queue: sqs.NewFromConfig(cfg)}
	lambda.Start(r.handle)
}

func (r receiver) handle(ctx context.Context, request events.APIGatewayV2HTTPRequest) (events.APIGatewayV2HTTPResponse, error) {
	status, err := r.accept(ctx, []byte(request.Body), request.Headers["x-signature"])
	slog.Info("request", "status", status, "error", err)
	return events.APIGatewayV2HTTPResponse{StatusCode: status}, nil
}

func (r receiver) accept(ctx context.Context, body []byte, signature string) (status int, err error) {
	mac := hmac.New(sha256.New, r.key)
	mac.Write(body)
	if !hmac.Equal([]byte(signature), []byte(hex.EncodeToString(mac.Sum(nil)))) {
		return http.StatusUnauthorized, nil
	}
	var event struct{ ID string }
	if err := json.Unmarshal(body, &event); err != nil {
		return http.StatusBadRequest, err
	}
	_, err = r.table.PutItem(ctx, &dynamodb.PutItemInput{
		TableName:           aws.String(os.Getenv("POSTERN_TABLE")),
		ConditionExpression: aws.String("attribute_not_exists(pk)"),
		Item: map[string]types.AttributeValue{
			"pk":   &types.AttributeValueMemberS{Value: event.ID},
			"body": &types.AttributeValueMemberS{Value: string(body)},
		},
	})
	if _, duplicate := errors.AsType[*types.ConditionalCheckFailedException](err); duplicate {
		return http.StatusOK, nil
	}
	if err != nil {
		return http.StatusInternalServerError, err
	}
	_, err = r.queue.SendMessage(ctx, &sqs.SendMessageInput{QueueUrl: aws.String(os.Getenv("POSTERN_QUEUE_URL")), MessageBody: &event.ID})
	if err != nil {
		return http.StatusInternalServerError, err
	}
	return http.StatusOK, nil
}
