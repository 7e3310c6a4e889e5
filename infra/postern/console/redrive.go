package console

import (
	"context"
	"crypto/rand"
	"errors"
	"net/http"
	"slices"
	"strconv"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/config"
)

const (
	// maxSelections bounds the memory of confirmations that nobody answered.
	maxSelections = 8
	// stallAfter is how long past its rate's interval a redrive may make no progress before its page says so.
	stallAfter = 3 * time.Second
)

// selection is the events that a confirmation showed. A redrive takes these and no others.
type selection struct {
	id     string
	filter deadFilter
	keys   []string
}

type confirmView struct {
	deadEvents
	Selection string
}

func (c *Console) confirmRedrive(r *http.Request) (reply, error) {
	dead, err := c.readDead(r.Context(), deadFilterIn(r))
	if err != nil {
		return reply{}, err
	}
	shown := selection{id: rand.Text(), filter: dead.Filter, keys: dead.keys}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.selections = append(c.selections, shown)
	if len(c.selections) > maxSelections {
		c.selections = slices.Delete(c.selections, 0, 1)
	}
	return reply{title: "Redrive", section: "dead", template: "confirm", view: confirmView{dead, shown.id}}, nil
}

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

	selection string
	// due is when the redrive counts as stalled, unless it makes progress first.
	due  time.Time
	stop context.CancelFunc
}

// Done counts the events dealt with.
func (r redrive) Done() int { return r.Changed + r.Skipped }

// Stalled reports whether the redrive waits for a stack that does not answer.
func (r redrive) Stalled() bool { return !r.Ended && time.Now().After(r.due) }

// noteworthyRedrives lists the redrives that get a banner on every page: those under way,
// and failures that are not dismissed. A redrive has no banner on its own page.
func (c *Console) noteworthyRedrives(view any) []redrive {
	shown, _ := view.(redrive)
	c.mu.Lock()
	defer c.mu.Unlock()
	var list []redrive
	for _, job := range c.redrives {
		hasUnseenFailure := job.Failure != nil && !job.Dismissed
		if job.Number != shown.Number && (!job.Ended || hasUnseenFailure) {
			list = append(list, *job)
		}
	}
	return list
}

func (c *Console) startRedrive(r *http.Request) (_ reply, err error) {
	bulk := operator.Bulk{Action: operator.Redrive}
	if rate := r.FormValue("rate"); rate != "" {
		bulk.Rate, err = config.ParseRate(rate)
		if err != nil {
			return reply{}, mistake{err}
		}
	}
	id := r.FormValue("selection")
	c.mu.Lock()
	defer c.mu.Unlock()
	for _, job := range c.redrives {
		if job.selection == id {
			return reply{redirect: c.link("/redrive", "n", job.Number)}, nil
		}
		// A second redrive would exceed the rate, and would take events that the first has
		// redriven and that died again.
		if !job.Ended {
			return reply{redirect: c.link("/redrive", "n", job.Number, "did", "busy")}, nil
		}
	}
	i := slices.IndexFunc(c.selections, func(s selection) bool { return s.id == id })
	if i < 0 {
		return reply{redirect: c.deadLink("/confirm", deadFilterIn(r), "did", "recount")}, nil
	}
	chosen := c.selections[i]
	bulk.Filter = operator.Filter{Source: chosen.filter.Source, Tenant: chosen.filter.Tenant, Cause: chosen.filter.Cause}
	ctx, stop := context.WithCancel(c.life)
	job := &redrive{
		Number: strconv.Itoa(len(c.redrives) + 1), Filter: chosen.filter, Total: len(chosen.keys),
		selection: id, due: time.Now().Add(stallAfter), stop: stop,
	}
	c.redrives = append(c.redrives, job)
	c.work.Go(func() {
		defer stop()
		c.runRedrive(ctx, bulk, chosen.keys, job)
		_ = c.operator().ClearDeadLetters(c.life, 10*time.Minute) // a leftover dead letter is harmless
	})
	return reply{redirect: c.link("/redrive", "n", job.Number)}, nil
}

func (c *Console) runRedrive(ctx context.Context, bulk operator.Bulk, keys []string, job *redrive) {
	tally, err := c.operator().ApplyAll(ctx, bulk, keys, func(t operator.Tally) {
		c.mu.Lock()
		defer c.mu.Unlock()
		job.Tally = t
		job.due = time.Now().Add(time.Duration(bulk.Rate) + stallAfter)
	})
	c.mu.Lock()
	defer c.mu.Unlock()
	job.Tally = tally
	job.Ended = true
	if err != nil && !onlyCanceled(err) {
		failure := c.describe(err)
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

func (c *Console) showRedrive(r *http.Request) (reply, error) {
	job, err := c.withRedrive(r, func(*redrive) {})
	page := reply{title: "Redrive", section: "dead", template: "redrive", view: job}
	if !job.Ended {
		page.refresh = 500 * time.Millisecond
	}
	return page, err
}

// redriveNotices renders only the layout. A page fetches it to refresh the redrive banners with no call to the stack.
func (c *Console) redriveNotices(*http.Request) (reply, error) {
	return reply{title: "Redrives", section: "dead", template: "blank"}, nil
}
