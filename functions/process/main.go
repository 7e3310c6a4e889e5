// Process is the function behind the work queue.
package main

import (
	"log"
	"os"

	"github.com/aws/aws-lambda-go/lambda"

	"postern/functions/boot"
	"postern/functions/process/wiring"
	"postern/shared/handlers"
)

func main() {
	processor, err := wiring.New(boot.Must(), handlers.All())
	if err != nil {
		log.Fatal(err)
	}
	processor.Exit = func() { os.Exit(1) }
	lambda.Start(processor.Handle)
}
