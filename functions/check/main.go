// Check is the function that CloudFormation calls to validate a deploy before it updates the other functions.
package main

import (
	"context"
	"log"

	"github.com/aws/aws-lambda-go/lambda"
	"github.com/aws/aws-sdk-go-v2/config"

	"postern/shared/deploycheck"
	"postern/shared/handlers"
)

func main() {
	settings, err := config.LoadDefaultConfig(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	lambda.Start(deploycheck.Checker{AWS: settings, Handlers: handlers.All}.Handler())
}
