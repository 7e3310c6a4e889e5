// Sweep is the function that runs every minute.
package main

import (
	"github.com/aws/aws-lambda-go/lambda"

	"postern/functions/boot"
	"postern/functions/sweep/wiring"
)

func main() {
	lambda.Start(wiring.New(boot.Must()).Handle)
}
