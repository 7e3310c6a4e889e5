package console

import (
	"context"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/config"
)

const (
	// stallAfter is how long past its rate's interval a redrive may make no progress before its page says so.
	stallAfter = 3 * time.Second
	// maxHoldsWait keeps a stack that does not answer from holding up the page that says so.
	maxHoldsWait = time.Second
)

// redrive is a bulk redrive's progress. The redrive goes on even if its page is closed.
type redrive struct {
	Number string
	Filter deadFilter
	Total  int
	operator.Tally
	// Stopped means that the user asked the redrive to stop. Dismissed means that the user has seen its failure.
	Stopped, Ended, Dismissed bool
	// Failure is nil unless a call to the stack ended the redrive.
	Failure *problemView

	selection selection
	// due is when the redrive counts as stalled, unless it makes progress first.
	due  time.Time
	stop context.CancelFunc
}

// Account says what has become of the events, in numbers that add up to Total.
func (r redrive) Account() string {
	parts := []string{fmt.Sprintf("%d of %d redriven", r.Changed, r.Total)}
	add := func(count int, fate string) {
		if count > 0 {
			parts = append(parts, fmt.Sprint(count, " ", fate))
		}
	}
	add(r.Skipped, "left alone, having changed since the confirmation")
	add(len(r.InDoubt), "in doubt")
	add(r.Total-r.Done()-len(r.InDoubt), "untouched")
	return strings.Join(parts, "; ")
}

// Stalled reports whether the redrive waits for a stack that does not answer.
func (r redrive) Stalled() bool { return !r.Ended && time.Now().After(r.due) }

// latestRedrive returns a copy of the latest redrive, or nil if there has been none.
func (c *Console) latestRedrive() *redrive {
	c.mu.Lock()
	defer c.mu.Unlock()
	if len(c.redrives) == 0 {
		return nil
	}
	return new(*c.redrives[len(c.redrives)-1])
}

// noteworthyRedrive returns the latest redrive if it is under way, or its failure is not dismissed.
// That redrive has a banner on every page but its own. An earlier failure has none, since its user has gone on.
func (c *Console) noteworthyRedrive(view any) *redrive {
	job := c.latestRedrive()
	shown, _ := view.(redriveView)
	if job == nil || job.Number == shown.Number {
		return nil
	}
	hasUnseenFailure := job.Failure != nil && !job.Dismissed
	if job.Ended && !hasUnseenFailure {
		return nil
	}
	return job
}

// UnfinishedRedrive accounts for a redrive that Close cut short, or whose failure its user may not have seen.
// The account is empty if there is no such redrive.
func (c *Console) UnfinishedRedrive() (account string, _ operator.Tally) {
	job := c.latestRedrive()
	if job == nil || job.Dismissed {
		return "", operator.Tally{}
	}
	isAsUserWanted := job.Done() == job.Total || job.Stopped
	if isAsUserWanted && len(job.Caveats()) == 0 {
		return "", operator.Tally{}
	}
	return job.Account(), job.Tally
}

// parseRate refuses a bare number, which could as well be meant as a number of events.
func parseRate(text string) (config.Rate, error) {
	text = strings.TrimSpace(text)
	if text == "" {
		return 0, nil
	}
	rate, err := config.ParseRate(text)
	if err == nil && !strings.Contains(text, "/") {
		return 0, fmt.Errorf("the rate needs a unit: write %[1]s/s, %[1]s/m or %[1]s/h. It limits the pace, not the number of events", text)
	}
	return rate, err
}

func (c *Console) startRedrive(r *http.Request) (reply, error) {
	rate, err := parseRate(r.FormValue("rate"))
	if err != nil {
		return reply{}, mistake{err}
	}
	id := r.FormValue("selection")
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, job := range c.redrives {
		if job.selection.id == id {
			return reply{redirect: c.link("/redrive", "n", job.Number)}, nil
		}
		// A second redrive would exceed the rate.
		if !job.Ended {
			return reply{redirect: c.link("/redrive", "n", job.Number, "did", "busy")}, nil
		}
	}
	i := slices.IndexFunc(c.selections, func(s selection) bool { return s.id == id })
	if i < 0 {
		return reply{redirect: c.deadLink("/confirm", deadFilterIn(r), "did", "recount")}, nil
	}
	chosen := c.selections[i]
	if chosen.deploy != c.deploy() {
		return reply{redirect: c.deadLink("/confirm", chosen.filter, "did", "deployed")}, nil
	}
	ctx, stop := context.WithCancel(c.life)
	job := &redrive{
		Number: strconv.Itoa(len(c.redrives) + 1), Filter: chosen.filter, Total: len(chosen.events),
		selection: chosen, due: time.Now().Add(stallAfter), stop: stop,
	}
	c.redrives = append(c.redrives, job)
	c.work.Go(func() {
		defer stop()
		c.runRedrive(ctx, rate, job)
		_ = c.operator().ClearDeadLetters(c.life, 10*time.Minute) // a leftover dead letter is harmless
	})
	return reply{redirect: c.link("/redrive", "n", job.Number)}, nil
}

func (c *Console) runRedrive(ctx context.Context, rate config.Rate, job *redrive) {
	bulk := operator.Bulk{Action: operator.Redrive, Rate: rate}
	tally, err := c.operator().ApplyAll(ctx, bulk, job.selection.events, func(t operator.Tally) {
		c.mu.Lock()
		defer c.mu.Unlock()
		job.Tally = t
		job.due = time.Now().Add(time.Duration(rate) + stallAfter)
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	job.Tally = tally
	job.Ended = true
	job.selection.events = nil // the console keeps every redrive, for its page
	if err != nil && !onlyCanceled(err) {
		failure := diagnose(err)
		job.Failure = &failure
	}
}

// onlyCanceled reports whether err is only a cancellation, with no failed call joined to it.
func onlyCanceled(err error) bool {
	joined, ok := err.(interface{ Unwrap() []error })
	if !ok {
		return errors.Is(err, context.Canceled)
	}
	return !slices.ContainsFunc(joined.Unwrap(), func(part error) bool { return !onlyCanceled(part) })
}

// withRedrive applies a change to the redrive that the request names, and returns a copy of it.
func (c *Console) withRedrive(r *http.Request, change func(*redrive)) (redrive, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, job := range c.redrives {
		if job.Number == r.FormValue("n") {
			change(job)
			return *job, nil
		}
	}
	return redrive{}, errNoPage
}

func (c *Console) stopRedrive(r *http.Request) (reply, error) {
	job, err := c.withRedrive(r, func(job *redrive) {
		job.Stopped = true
		job.stop()
	})
	return reply{redirect: c.link("/redrive", "n", job.Number)}, err
}

func (c *Console) dismissRedrive(r *http.Request) (reply, error) {
	_, err := c.withRedrive(r, func(job *redrive) { job.Dismissed = true })
	return reply{redirect: c.link("/dead")}, err
}

type redriveView struct {
	redrive
	// Held lists the recipients that get nothing for now.
	Held []operator.DestinationStatus
}

func (c *Console) showRedrive(r *http.Request) (reply, error) {
	job, err := c.withRedrive(r, func(*redrive) {})
	if err != nil {
		return reply{}, err
	}
	ctx, cancel := context.WithTimeout(r.Context(), maxHoldsWait)
	defer cancel()
	held, _ := c.operator().Held(ctx, job.selection.recipients) // the page must report a redrive whose stack is gone
	page := reply{title: "Redrive", section: "dead", template: "redrive", view: redriveView{job, held}}
	if !job.Ended {
		page.refresh = 500 * time.Millisecond
	}
	return page, nil
}
