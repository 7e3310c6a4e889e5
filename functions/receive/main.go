// Receive is the function behind API Gateway.
package main

import (
	"context"

	"github.com/aws/aws-lambda-go/lambda"

	"postern/functions/boot"
	"postern/functions/receive/wiring"
	"postern/shared/platform/cloud"
)

func main() {
	cloud.FitRuntime()
	lambda.Start(wiring.New(context.Background(), boot.Must()))
}
