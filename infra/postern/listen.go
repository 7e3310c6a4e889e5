package main

import (
	"context"
	"fmt"
	"os"
	"strings"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/delivery"
	"postern/shared/delivery/destination"
	"postern/shared/platform/sleep"
	"postern/shared/platform/text"
	"postern/shared/store/record"

	"github.com/spf13/cobra"
)

const (
	listenInterval = time.Second
	// listenGrace is how long listen goes on past the end of its range, for an event that the index shows late.
	listenGrace = 5 * time.Second
)

type listenFlags struct {
	filter                 operator.Filter
	to, signAs, secretFile string
	allowHTTP              bool
}

func (a *app) listenCommand() *cobra.Command {
	var f listenFlags
	cmd := &cobra.Command{
		Use:   "listen --to URL",
		Short: "Post a copy of each new event to a URL, from this machine",
		Long: `Follows the stack's events, and posts each once, as an HTTP destination with no transform
would get it. It needs no tunnel, and changes no record. It runs until Ctrl-C or the end of its
range; --since starts with stored events. A copy that fails is reported, and not sent again.

Conflicts and the events of unsigned sources are left out, unless --state names their state.

Copies are signed with the secret in --secret-file or POSTERN_SECRET, or else with the one
that "postern dev" gives HTTP destinations. The stack's secrets are never read.`,
		Example: `  postern listen --config-env staging --to http://localhost:3000/webhooks
  postern listen --source stripe --sign-as provider --secret-file secret.txt --to http://localhost:3000/stripe`,
		Args: takes(0, 0),
		RunE: func(cmd *cobra.Command, _ []string) error { return a.listen(cmd.Context(), f) },
	}
	a.addFilterFlags(cmd, &f.filter)
	flags := cmd.Flags()
	flags.StringVar(&f.to, "to", "", "post to this `URL`")
	flags.StringVar(&f.signAs, "sign-as", "", "with `provider`, sign as the provider of --source does")
	flags.StringVar(&f.secretFile, "secret-file", "", "sign with the secret in this `FILE`")
	flags.BoolVar(&f.allowHTTP, "allow-http", false, "allow plain HTTP to another machine")
	return cmd
}

func (f listenFlags) check() error {
	switch {
	case f.to == "":
		return usagef("say where the copies go, as in --to http://localhost:3000/webhooks")
	case f.signAs != "" && f.signAs != "provider":
		return usagef("--sign-as takes only provider; leave it out for Postern's own signature")
	case f.signAs != "" && f.filter.Source == "":
		return usagef("--sign-as provider needs --source, since a secret fits one provider")
	case f.signAs != "" && f.secretFile == "" && os.Getenv(secretVariable) == "":
		return usagef("--sign-as provider needs a secret; pass --secret-file FILE, or set %s", secretVariable)
	case !f.filter.Until.IsZero() && f.filter.Since.IsZero() && f.filter.Until.Before(time.Now()):
		return usagef("the end of the range has passed, so no new event can fit; add --since to send stored ones")
	}
	return nil
}

func (a *app) listen(ctx context.Context, f listenFlags) error {
	if err := f.check(); err != nil {
		return err
	}
	t, err := a.connectFor(ctx, f.filter)
	if err != nil {
		return err
	}
	deliver, err := a.copier(t, f)
	if err != nil {
		return err
	}
	follower, err := t.Follow(ctx, f.filter)
	if err != nil {
		return err
	}
	a.warnOfErasingSources(t, f.filter.Source)
	a.say("Listening to %s. Ctrl-C stops it.", t.label)
	l := listener{app: a, stack: t, deliver: deliver, state: f.filter.State}
	err = l.follow(ctx, follower, f.filter.Until)
	a.say("Posted %s; %d failed, and %d left out.", text.Plural(l.posted, "event"), l.failed, l.leftOut)
	return err
}

// warnOfErasingSources checks the source named by only, or every source if only is empty.
func (a *app) warnOfErasingSources(t *target, only string) {
	for _, name := range t.Config.SourceNames() {
		if t.Config.Sources[name].DropsBodies() && (only == "" || only == name) {
			a.say("warning: %s has keep_body: false, so most of its events are erased before they can be copied", name)
		}
	}
}

func (a *app) copier(t *target, f listenFlags) (delivery.Send, error) {
	to := destination.Copy{URL: f.to, AllowHTTP: f.allowHTTP, Secret: strings.TrimSpace(os.Getenv(secretVariable))}
	if f.secretFile != "" {
		secret, err := a.readSecretFile(f.secretFile)
		if err != nil {
			return nil, err
		}
		to.Secret = secret
	} else if to.Secret != "" {
		a.say("Using the secret in %s.", secretVariable)
	}
	if f.signAs != "" {
		source, err := t.Config.Source(f.filter.Source)
		if err != nil {
			return nil, err
		}
		to.SignAs = source
	}
	deliver, err := to.Build(time.Now)
	if err != nil {
		return nil, usageError{err}
	}
	return deliver, nil
}

// listener posts copies, and counts them.
type listener struct {
	*app
	stack   *target
	deliver delivery.Send
	// state is the value of --state, or empty.
	state                   record.State
	posted, failed, leftOut int
}

// copyReport is a line of --json. Its names are a released interface.
type copyReport struct {
	Source     string    `json:"source"`
	Tenant     string    `json:"tenant,omitempty"`
	ID         string    `json:"id"`
	Type       string    `json:"type"`
	ReceivedAt time.Time `json:"received_at"`
	// Unverified says why the request may not be the provider's.
	Unverified string `json:"unverified,omitempty"`
	Error      string `json:"error,omitempty"`
}

// follow forwards events until ctx ends or until has passed.
// If the first read fails, follow returns the error. It retries later failures.
func (l *listener) follow(ctx context.Context, follower *operator.Follower, until time.Time) error {
	failing := false
	for first := true; ; first = false {
		isLast := !until.IsZero() && time.Since(until) > listenGrace
		more, err := follower.Look(ctx, func(arrival operator.Arrival) { l.forward(ctx, arrival) })
		switch {
		case ctx.Err() != nil:
			return nil //nolint:nilerr // an interrupt is the normal way to end listen
		case err != nil && first:
			return err
		case err != nil && !failing:
			l.say("warning: cannot read %s; trying again, and will catch up: %s", l.stack.label, printable(operator.Advise(err).Error()))
		case err == nil && failing:
			l.say("Reading %s again.", l.stack.label)
		}
		failing = err != nil
		if more {
			continue
		}
		if isLast && !failing {
			return nil
		}
		if !sleep.For(ctx, listenInterval) {
			return nil
		}
	}
}

func (l *listener) forward(ctx context.Context, arrival operator.Arrival) {
	doubt := l.stack.Doubt(arrival.Record)
	switch {
	case arrival.Err != nil:
		l.leaveOut(arrival, operator.Advise(arrival.Err).Error())
		return
	case doubt != "" && l.state == "":
		l.leaveOut(arrival, doubt+"; --state includes such events")
		return
	}
	e, err := l.stack.AsDelivered(arrival)
	if err == nil {
		_, err = l.deliver(ctx, e)
	}
	if err != nil && ctx.Err() != nil {
		return
	}
	report := copyReport{Source: arrival.Source, Tenant: arrival.Tenant, ID: arrival.ID, Type: arrival.Type, ReceivedAt: arrival.ReceivedAt, Unverified: doubt}
	if err == nil {
		l.posted++
	} else {
		l.failed++
		report.Error = err.Error()
	}
	l.report(report)
}

func (l *listener) leaveOut(arrival operator.Arrival, why string) {
	l.leftOut++
	l.say("Left out %s of %s: %s", oneLine(arrival.ID), describeOrigin(arrival.Source, arrival.Tenant), oneLine(why))
}

func (l *listener) report(r copyReport) {
	outcome := "posted"
	if r.Error != "" {
		outcome = "failed: " + r.Error
	}
	if r.Unverified != "" {
		outcome += fmt.Sprintf(" (not verified: %s)", r.Unverified)
	}
	line := strings.Join([]string{clock(r.ReceivedAt), describeOrigin(r.Source, r.Tenant), r.ID, r.Type, outcome}, "  ")
	_ = printResult(l.app, r, "%s", oneLine(line)) // keep posting even if standard output is closed
}
