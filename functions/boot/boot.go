// Package boot is the start-up that every function shares.
package boot

import (
	"context"
	"errors"
	"log"
	"os"
	"strings"
	"time"

	"postern/shared/admit"
	"postern/shared/alert/symptom"
	"postern/shared/config"
	"postern/shared/platform/cloud"
	"postern/shared/platform/sandbox"
	"postern/shared/platform/telemetry"
	"postern/shared/store"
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
func (e Environment) Queue() cloud.WorkQueue { return e.Stack.WorkQueue(e.Config.Layer, e.Now) }

// Witness returns what notes a function's symptoms for alerts.
func (e Environment) Witness() *symptom.Witness {
	return symptom.NewWitness(e.Config, e.Records(), e.Log, e.Now)
}

// Admitter returns what records and queues the stack's events.
func (e Environment) Admitter() admit.Admitter {
	return admit.New(e.Config, e.Records(), e.Queue(), e.Now)
}

// WallClock is the time without its monotonic reading, which may stop while Lambda freezes the process.
func WallClock() time.Time { return time.Now().Round(0) }

// Must connects a function to its stack and reads its configuration, or ends the process.
func Must() Environment {
	stack, err := cloud.FromEnvironment(context.Background())
	if err != nil {
		log.Fatal(err)
	}
	cfg, err := readConfig()
	if err != nil {
		log.Fatal(err)
	}
	return Environment{Stack: stack, Config: cfg, Log: telemetry.JSON(os.Stdout, stack.Names.Table), Now: WallClock, Sandbox: samLocalSandbox()}
}

// readConfig reads the configuration from its Lambda layer.
// The destinations' settings are parsed later, by destination.Build, so that receive need not link that code.
func readConfig() (*config.Config, error) {
	dir := os.Getenv("POSTERN_CONFIG_DIR")
	if dir == "" {
		return nil, errors.New("POSTERN_CONFIG_DIR is not set; template.yaml sets it to the folder of the configuration's layer")
	}
	files, err := config.Folder{Files: os.DirFS(dir), Place: "the layer at " + dir}.Gather(os.Getenv("POSTERN_CONFIG"))
	if err != nil {
		return nil, err
	}
	cfg, err := config.ParseFiles(files)
	if err != nil {
		return nil, err
	}
	cfg.Layer = cloud.LayerVersion(os.Getenv("POSTERN_LAYER"))
	return cfg, nil
}

// samLocalSandbox gives `sam local` the sandbox of `postern dev`. POSTERN_REAL takes the same list as --real.
func samLocalSandbox() *sandbox.Sandbox {
	if os.Getenv("AWS_SAM_LOCAL") != "true" {
		return nil
	}
	return &sandbox.Sandbox{Real: strings.Fields(strings.ReplaceAll(os.Getenv("POSTERN_REAL"), ",", " "))}
}
