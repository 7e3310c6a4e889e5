// Package smoke tests a running stack from end to end, with real events.
package smoke

import (
	"context"
	"errors"
	"strings"
	"time"

	"postern/infra/postern/operator"
	"postern/infra/postern/sender"
	"postern/infra/postern/story"
	"postern/shared/config"
	"postern/shared/delivery/destination"
	"postern/shared/platform/cloud"
	"postern/shared/platform/secrets"
	"postern/shared/provider"
)

// EventType is the type of the events that the test sends.
const EventType = "postern.smoke"

// FirstSignable names the first source whose requests can be signed with the stack's own secret, if there is one.
func FirstSignable(cfg *config.Config) string {
	for _, name := range cfg.SourceNames() {
		source := cfg.Sources[name]
		p := source.Provider
		isReachable := source.Listens() && !source.LimitsCallers()
		hasSharedSecret := p.Signs() && !p.FetchesKeys() && !p.Scheme().HasPublicKey()
		if isReachable && hasSharedSecret {
			return name
		}
	}
	return ""
}

// Test is one run against one stack.
type Test struct {
	*operator.Operator
	Cloud    *cloud.Stack
	HooksURL string
	// Source gets the events. If it is empty, the steps that send events are left out.
	Source string
	// CheckSecret refuses a value that could never verify or sign.
	CheckSecret func(cfg *config.Config, name, value string) error

	// The first step that sends sets these, and later steps use the same event.
	from    sender.Sender
	request provider.Request
	event   provider.Event
	// uniqueIDs means that receive generates each id, so the id must be read from the reply.
	uniqueIDs bool
}

// Steps lists the checks, which must run in order. With alarm, the last step raises a real alarm.
func (s *Test) Steps(alarm bool) []story.Step {
	steps := []story.Step{{Title: "Every secret is set", Run: s.checkSecrets}}
	if s.Source != "" {
		steps = append(steps,
			story.Step{Title: "A signed event is accepted", Run: s.accept},
			story.Step{Title: "Its repeat is a duplicate", Run: s.repeat},
			story.Step{Title: "A forgery is refused", Run: s.forge},
			story.Step{Title: "Process finishes the event", Run: s.process},
			story.Step{Title: "The timeline lists it", Run: s.list},
			story.Step{Title: "A large body goes through the bucket", Run: s.largeBody},
			story.Step{Title: "Sweep finds an event whose message was lost", Run: s.sweep},
		)
	}
	steps = append(steps,
		story.Step{Title: "Process moves a line on", Run: s.moveLine},
		story.Step{Title: "The history can name you", Run: s.identify},
	)
	if alarm {
		steps = append(steps, story.Step{Title: "A request that is too large is turned away", Run: s.raiseAlarm})
	}
	return steps
}

func (s *Test) checkSecrets(ctx context.Context) (string, error) {
	cache := secrets.NewCache(s.Cloud.Vault, s.Now)
	for _, name := range destination.SecretNames(s.Config) {
		values, err := cache.Get(ctx, name)
		if err == nil {
			err = s.CheckSecret(s.Config, name, values[0])
		}
		if err != nil {
			return "", err
		}
	}
	return strings.Join(destination.SecretNames(s.Config), ", "), nil
}

func (s *Test) identify(ctx context.Context) (string, error) {
	caller, err := s.Caller(ctx)
	if err == nil && caller == operator.UnknownCaller {
		err = errors.New("STS did not say who you are; check that this machine can reach it in the stack's region")
	}
	return caller, err
}

// errNotInTime is eventually's answer when its patience runs out.
var errNotInTime = errors.New("not in time")

// eventually asks until the answer is yes or an error.
func eventually(ctx context.Context, patience time.Duration, ask func() (bool, error)) error {
	timeout := time.After(patience)
	for {
		yes, err := ask()
		if yes || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-timeout:
			return errNotInTime
		case <-time.After(200 * time.Millisecond):
		}
	}
}
