// Package boot is the start-up that every function shares.
package boot

import (
	"context"
	"log"
	"os"
	"strings"
	"time"

	configfiles "postern/infra/config"
	"postern/shared/cloud"
	"postern/shared/config"
	"postern/shared/sandbox"
	"postern/shared/store"
	"postern/shared/telemetry"
)

// Environment is what a function is wired from, on Lambda and in the local stack alike.
type Environment struct {
	Stack  *cloud.Stack
	Config *config.Config
	Log    telemetry.Log
	Now    func() time.Time
	// Sandbox is nil on AWS.
	Sandbox *sandbox.Sandbox
}

// Records returns the stack's store.
func (e Environment) Records() *store.Store { return e.Stack.Store(e.Now) }

// Queue returns the stack's work queue.
func (e Environment) Queue() cloud.WorkQueue { return e.Stack.WorkQueue(e.Config.Hash, e.Now) }

// WallClock is the time without its monotonic reading, which may stop while Lambda freezes the process.
func WallClock() time.Time { return time.Now().Round(0) }

// Must connects a function to its stack and reads its configuration, or ends the process.
func Must() Environment {
	if err := refuseWrongConfig(); err != nil {
		log.Fatal(err)
	}
	stack, err := cloud.FromEnvironment(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	cfg, err := configfiles.BuiltIn().Load(configName())
	if err != nil {
		log.Fatal(err)
	}
	return Environment{Stack: stack, Config: cfg, Log: telemetry.JSON(os.Stdout, stack.Names.Table), Now: WallClock, Sandbox: samLocalSandbox()}
}

func isSamLocal() bool { return os.Getenv("AWS_SAM_LOCAL") == "true" }

// samLocalSandbox gives `sam local` the sandbox of `postern dev`. POSTERN_REAL is a list like that of --real.
func samLocalSandbox() *sandbox.Sandbox {
	if !isSamLocal() {
		return nil
	}
	return &sandbox.Sandbox{Real: strings.Fields(strings.ReplaceAll(os.Getenv("POSTERN_REAL"), ",", " "))}
}
