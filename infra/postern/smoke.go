package main

import (
	"context"
	"errors"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"postern/infra/postern/operator"
	"postern/infra/postern/sender"
	"postern/shared/config"
	"postern/shared/delivery/destination"
	"postern/shared/platform/secrets"
	"postern/shared/provider"
)

const (
	smokeType       = "postern.smoke"
	smokeCheckEvery = 200 * time.Millisecond
)

func (a *app) smokeCommand() *cobra.Command {
	var alarm bool
	cmd := &cobra.Command{
		Use:   "smoke [SOURCE]",
		Short: "Prove a deployed stack end to end",
		Long: `Checks the secrets, then that the stack accepts, deduplicates, refuses a forgery,
delivers, lists, keeps a large body, works both queues and sweeps. It waits a minute
for sweep. Without SOURCE it takes the first source that it can sign for.

It makes three real events of type ` + smokeType + `. A route without "types" delivers them.`,
		Example: "  postern smoke\n  postern smoke payments --config-env staging\n  postern smoke --alarm",
		Args:    takes(0, 1),
		RunE: func(cmd *cobra.Command, args []string) error {
			return a.runSmoke(cmd.Context(), args, alarm)
		},
	}
	cmd.Flags().BoolVar(&alarm, "alarm", false, "also send a request that is too large, which should raise a real alarm")
	return cmd
}

func (a *app) runSmoke(ctx context.Context, args []string, alarm bool) error {
	t, err := a.connect(ctx)
	if err != nil {
		return err
	}
	s := &smoke{target: t, source: firstSignable(t.Config)}
	if len(args) > 0 {
		s.source = args[0]
	}
	if s.source == "" {
		a.say("warning: smoke can sign for no source, so it sends no event: each has a private key, no signature, no webhooks or an allow_from. " +
			"Send a test event from the provider, and look for it with `postern events list`.")
		a.say("Testing the rest of %s.", t.label)
	} else {
		a.say("Testing source %s of %s.", s.source, t.label)
	}
	return a.tell(ctx, s.steps(alarm))
}

// firstSignable names the first source whose requests can be signed with the stack's own secret, if there is one.
func firstSignable(cfg *config.Config) string {
	for _, name := range cfg.SourceNames() {
		source := cfg.Sources[name]
		p := source.Provider
		if source.Listens() && !source.LimitsCallers() && p.Signs() && !p.FetchesKeys() && !p.Scheme().HasPublicKey() {
			return name
		}
	}
	return ""
}

// smoke is one run. Its first event serves several steps.
type smoke struct {
	*target
	source  string
	from    sender.Sender
	request provider.Request
	event   provider.Event
	// uniqueIDs means that receive makes up each id, so only its reply tells one.
	uniqueIDs bool
}

func (s *smoke) steps(alarm bool) []step {
	steps := []step{{"Every secret is set", s.checkSecrets}}
	if s.source != "" {
		steps = append(steps,
			step{"A signed event is accepted", s.accept},
			step{"Its repeat is a duplicate", s.repeat},
			step{"A forgery is refused", s.forge},
			step{"Process finishes the event", s.process},
			step{"The timeline lists it", s.list},
			step{"A large body goes through the bucket", s.largeBody},
			step{"Sweep finds an event whose message was lost", s.sweep},
		)
	}
	steps = append(steps,
		step{"Process moves a line on", s.moveLine},
		step{"The history can name you", s.identify},
	)
	if alarm {
		steps = append(steps, step{"A request that is too large is turned away", s.raiseAlarm})
	}
	return steps
}

func (s *smoke) checkSecrets(ctx context.Context) (string, error) {
	cache := secrets.NewCache(s.cloud.Vault, s.Now)
	for _, name := range destination.SecretNames(s.Config) {
		values, err := cache.Get(ctx, name)
		if err == nil {
			err = checkSecret(s.Config, name, values[0])
		}
		if err != nil {
			return "", err
		}
	}
	return strings.Join(destination.SecretNames(s.Config), ", "), nil
}

func (s *smoke) identify(ctx context.Context) (string, error) {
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
		case <-time.After(smokeCheckEvery):
		}
	}
}
