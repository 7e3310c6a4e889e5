package console

import (
	"net/http"
	"time"

	"postern/infra/postern/operator"
)

type eventView struct {
	operator.Event
	display
	bodyView
	conflictView
	actionsView
	Waits []operator.Wait
	// Revision and Deploy tie an action to the event and the configuration as this page shows them.
	Revision, Deploy string
	// Problem says why the last action changed nothing. TypedReason is the reason that was given for that action.
	Problem, TypedReason string
}

func (c *Console) event(r *http.Request) (reply, error) {
	ctx := r.Context()
	deploy := c.deploy()
	o := c.operator()
	stored, err := o.Get(ctx, nameIn(r))
	if err != nil {
		return reply{}, err
	}
	v := eventView{display: displayFor(r), Revision: operator.RevisionOf(stored), Deploy: deploy}
	v.Event, err = o.View(ctx, stored)
	if err != nil {
		return reply{}, err
	}
	v.bodyView = bodyOf(v.Event, r.FormValue("body") == "raw")
	v.Waits, err = o.Waits(ctx, stored)
	if err != nil {
		return reply{}, err
	}
	v.conflictView, err = c.conflictsOf(ctx, stored, v.Event, v.Raw)
	if err != nil {
		return reply{}, err
	}
	v.actionsView, err = c.actionsOn(ctx, stored, v)
	if err != nil {
		return reply{}, err
	}
	page := reply{title: v.ID, section: "events", template: "event", state: stored.State}
	// A refusal is shown once, so that neither a reload nor a live update reports it again.
	if refused, ok := c.drafts.Peek(r.FormValue("draft")); ok {
		c.drafts.Remove(r.FormValue("draft"))
		v.Problem = refused.problem
		v.TypedReason = refused.form.Get("reason")
		page.status = http.StatusConflict
	}
	if stored.State.Waiting() {
		page.refresh = 2 * time.Second
	}
	page.view = v
	return page, nil
}
