package console

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/platform/sleep"
	"postern/shared/store/record"
)

// leaseCheckEvery is how often an action is tried again while an attempt runs.
const leaseCheckEvery = 200 * time.Millisecond

var eventActions = []operator.Action{operator.Redrive, operator.Retry, operator.Replay, operator.Discard}

// actionsView is what can be done to an event.
type actionsView struct {
	Buttons []button
	// NoReplay says why a finished event or a conflict has no Replay button.
	NoReplay string
}

// OffersReplay reports whether the page has a Replay button.
func (v actionsView) OffersReplay() bool {
	return slices.ContainsFunc(v.Buttons, func(b button) bool { return b.Action == operator.Replay })
}

type button struct {
	Action operator.Action
	Label  string
	// Question, if set, must be confirmed first.
	Question  string
	IsPrimary bool
}

// actionsOn offers only the actions that would have an effect.
func (c *Console) actionsOn(ctx context.Context, stored *record.Record, page eventView) (v actionsView, err error) {
	switch {
	case stored.State == record.Pending && slices.ContainsFunc(page.Waits, operator.Wait.IsRetryable):
		v.Buttons = []button{{Action: operator.Retry, Label: "Retry now", IsPrimary: true}}
	case stored.State.Waiting(), page.RequestError != "", !page.ErasedAt.IsZero():
	case stored.State == record.Dead:
		v, err = c.offerRedrive(ctx, stored, page.Warning)
	default:
		v, err = c.offerReplay(ctx, stored, page.Warning)
	}
	if err != nil || stored.State.Finished() {
		return v, err
	}
	discard, err := c.discardButton(ctx, stored)
	v.Buttons = append(v.Buttons, discard)
	return v, err
}

func (c *Console) offerRedrive(ctx context.Context, stored *record.Record, warning string) (actionsView, error) {
	f, err := c.forecastOf(ctx, operator.Redrive, stored)
	if err != nil {
		return actionsView{}, err
	}
	question := "Redrive this event, though that delivers nothing?"
	switch {
	case len(f.delivered()) > 0:
		question = "Redrive this event, delivering to " + strings.Join(f.delivered(), ", ") + "?"
	case f.IsUnrouted():
		question = "Redrive this event, though that only finishes it, undelivered?"
	}
	redrive := button{Action: operator.Redrive, Label: "Redrive", Question: sentences(question, f.remarks(), warning), IsPrimary: true}
	return actionsView{Buttons: []button{redrive}}, nil
}

func (c *Console) offerReplay(ctx context.Context, stored *record.Record, warning string) (actionsView, error) {
	f, err := c.forecastOf(ctx, operator.Replay, stored)
	if err != nil {
		return actionsView{}, err
	}
	if len(f.delivered()) == 0 {
		return actionsView{NoReplay: sentences("A replay would deliver nothing.", f.remarks())}, nil
	}
	question := "Deliver this event to " + strings.Join(f.delivered(), ", ") + "?"
	replay := button{Action: operator.Replay, Label: "Replay", Question: sentences(question, f.remarks(), warning), IsPrimary: warning == ""}
	return actionsView{Buttons: []button{replay}}, nil
}

func (c *Console) discardButton(ctx context.Context, stored *record.Record) (button, error) {
	question := "Give this event up? It is kept, and can be replayed."
	skipping, err := c.operator().SkipsIfLate(ctx, stored)
	switch {
	case c.operator().DiscardErases(stored):
		question = "Give this event up? Its source has keep_body: false, so its body is erased for good."
	case len(skipping) > 0:
		question = "Give this event up? It is kept, but " + strings.Join(skipping, ", ") + " will skip a replay once a later event with its order key has gone."
	}
	return button{Action: operator.Discard, Label: "Discard", Question: question}, err
}

// sentences joins the parts that are not empty.
func sentences(parts ...string) string {
	return strings.Join(strings.Fields(strings.Join(parts, " ")), " ")
}

func (c *Console) changeEvent(r *http.Request) (reply, error) {
	action := operator.Action(r.FormValue("action"))
	if !slices.Contains(eventActions, action) {
		return reply{}, errNoPage
	}
	before, err := c.operator().Get(r.Context(), nameIn(r))
	if err != nil {
		return reply{}, err
	}
	refuse := func(problem error) (reply, error) {
		id := c.keepDraft(draft{form: r.PostForm, problem: problem.Error()})
		return reply{redirect: c.eventLink("/event", operator.NameOf(before), "draft", id)}, nil
	}
	reason, err := operator.ParseReason(r.FormValue("reason"))
	if err != nil {
		return refuse(err)
	}
	routesAnew := action == operator.Redrive || action == operator.Replay
	if routesAnew && r.PostForm.Has("deploy") && r.FormValue("deploy") != c.deploy() {
		return refuse(errors.New("the configuration has changed since the event was shown, so it may go elsewhere"))
	}
	selected := operator.Selected{Key: before.Key(), Revision: r.FormValue("revision")}
	did, err := c.apply(r.Context(), operator.Bulk{Action: action, Reason: reason}, selected, before)
	if errors.As(err, &operator.NotAllowed{}) {
		return refuse(err)
	}
	if err != nil {
		return reply{}, err
	}
	if before.State == record.Dead {
		c.work.Go(func() { _ = c.operator().ClearDeadLetters(c.life, 10*time.Second) }) // a leftover dead letter is harmless
	}
	return reply{redirect: c.eventLink("/event", operator.NameOf(before), "did", did)}, nil
}

// apply changes one event, and names the notice that reports the change.
func (c *Console) apply(ctx context.Context, b operator.Bulk, selected operator.Selected, before *record.Record) (did string, _ error) {
	if b.Action == operator.Discard {
		return "discard", c.applyBetweenAttempts(ctx, b, selected)
	}
	f, err := c.forecastOf(ctx, b.Action, before)
	// Whether the action is allowed is for the write to say, which also checks that the page was up to date.
	if err != nil && !errors.As(err, &operator.NotAllowed{}) {
		return "", err
	}
	return f.noticeName(), c.applyBetweenAttempts(ctx, b, selected)
}

// applyBetweenAttempts waits for a running attempt to end, for as long as the page can wait.
func (c *Console) applyBetweenAttempts(ctx context.Context, b operator.Bulk, selected operator.Selected) error {
	patience, cancel := context.WithTimeout(ctx, c.workingTime())
	defer cancel()
	for {
		// A change that has begun must send its message, even if the browser leaves.
		_, err := c.operator().ApplyOne(context.WithoutCancel(ctx), b, selected)
		if !errors.Is(err, record.ErrLeased) || !sleep.For(patience, leaseCheckEvery) {
			return err
		}
	}
}
