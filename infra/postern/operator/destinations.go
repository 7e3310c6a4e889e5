package operator

import (
	"context"
	"fmt"
	"time"

	"postern/shared/delivery/flowcontrol"
)

// DestinationStatus is the health of one destination. State is active, paused or tripped.
type DestinationStatus struct {
	Name  string    `json:"name"`
	State string    `json:"state"`
	Since time.Time `json:"since,omitzero"`
	// RetryAt is when a 429's Retry-After stops holding the destination. It is zero once that time has passed.
	RetryAt time.Time `json:"retry_at,omitzero"`
	// Throttled means that the destination has answered 429, and gets fewer deliveries at once for now.
	Throttled     bool    `json:"throttled,omitzero"`
	RatePerSecond float64 `json:"rate_per_second,omitzero"`
	Concurrency   int     `json:"concurrency,omitzero"`
	// Window is how many deliveries may be in flight now. It is zero unless a rate, a concurrency or a 429 limits them.
	Window int `json:"window,omitzero"`
	// Failing means that the destination's latest attempts all failed, whatever State says.
	// It is false if those attempts were all for one tenant, and the destination is known to serve others.
	Failing bool `json:"failing"`
	// LastError is the error of the latest failed attempt. It is empty if a success has followed.
	LastError   string    `json:"last_error,omitempty"`
	LastErrorAt time.Time `json:"last_error_at,omitzero"`
	// Waiting and Dead count the events that the destination has not received.
	Waiting int `json:"waiting"`
	Dead    int `json:"dead"`
	// WaitingPartial and DeadPartial mean that the count is a lower bound, since not all such events were read.
	WaitingPartial bool `json:"waiting_partial,omitzero"`
	DeadPartial    bool `json:"dead_partial,omitzero"`

	// mayLag means that the destination may have a backlog, and is not being ramped up slowly on purpose.
	mayLag bool
	// flow and window are what flow control knows of the destination.
	flow   *flowcontrol.State
	window flowcontrol.PresentWindow
}

// destinations reads the state and the limits of every destination. Status adds their counts and errors.
func (o *Operator) destinations(ctx context.Context) ([]DestinationStatus, error) {
	list := []DestinationStatus{}
	for _, name := range o.Config.DestinationNames() {
		d, err := o.destinationWithWindow(ctx, name)
		if err != nil {
			return nil, err
		}
		list = append(list, d)
	}
	return list, nil
}

// Held returns those of the named destinations that get no deliveries for now. It does not read their windows.
func (o *Operator) Held(ctx context.Context, names []string) (held []DestinationStatus, _ error) {
	for _, name := range names {
		d, err := o.destination(ctx, name)
		if err != nil {
			return nil, err
		}
		if d.IsHeld() {
			held = append(held, d)
		}
	}
	return held, nil
}

// destinationWithWindow costs a further read for each of a limited destination's dispatchers.
func (o *Operator) destinationWithWindow(ctx context.Context, name string) (DestinationStatus, error) {
	d, err := o.destination(ctx, name)
	if err != nil {
		return DestinationStatus{}, err
	}
	d.window, err = o.flow().WindowOf(ctx, name, *d.flow)
	d.Window = d.window.Size
	return d, err
}

func (o *Operator) destination(ctx context.Context, name string) (DestinationStatus, error) {
	state, err := flowcontrol.StateOf(name).Read(ctx, o.Records)
	if err != nil {
		return DestinationStatus{}, err
	}
	settings := o.Config.Destinations[name]
	d := DestinationStatus{
		Name: name, State: "active", Throttled: state.Throttled,
		RatePerSecond: settings.Rate.PerSecond(), Concurrency: int(settings.Concurrency),
		mayLag: state.HasHeld && (settings.Rate > 0 || !state.IsOnRamp(o.Now())), flow: &state,
	}
	if o.Now().Before(state.RetryAt) {
		d.RetryAt = state.RetryAt
	}
	switch {
	case !state.Paused.IsZero():
		d.State = "paused"
		d.Since = state.Paused
	case !state.Tripped.IsZero():
		d.State = "tripped"
		d.Since = state.Tripped
	}
	return d, nil
}

// IsHeld reports whether the destination gets nothing but probes for now. Resume ends any such hold.
func (d DestinationStatus) IsHeld() bool { return d.Hold() != "" }

// Hold says what keeps deliveries from the destination, and for how long. It is empty if nothing does.
func (d DestinationStatus) Hold() string { return d.holdOf(d.Name) }

// holdOf is Hold with another name for the destination.
func (d DestinationStatus) holdOf(subject string) string {
	switch {
	case d.State == "paused":
		return subject + " is paused, so its events are held until it is resumed"
	case d.State == "tripped":
		return subject + " has tripped its breaker, so its events are held until a probe succeeds or it is resumed"
	case !d.RetryAt.IsZero():
		return subject + " answered 429, so its events are held for up to 5 minutes, or until it is resumed"
	}
	return ""
}

// Limits lists what slows deliveries to the destination, as in "at most 5 a second".
func (d DestinationStatus) Limits() []string {
	var limits []string
	if d.Throttled {
		limits = append(limits, "slowed after a 429")
	}
	if d.RatePerSecond > 0 {
		limits = append(limits, describeRate(d.RatePerSecond))
	}
	if d.Concurrency > 0 {
		limits = append(limits, fmt.Sprintf("at most %d at once", d.Concurrency))
	}
	if d.window.Size < d.window.Widest {
		limits = append(limits, fmt.Sprintf("its window is now %d of %d at once", d.window.Size, d.window.Widest))
	}
	if d.window.Pause > 0 {
		limits = append(limits, fmt.Sprintf("%d ms between sends", d.window.Pause.Milliseconds()))
	}
	return limits
}

// describeRate takes the shortest unit in which the rate is one or more.
func describeRate(perSecond float64) string {
	switch {
	case perSecond >= 1:
		return fmt.Sprintf("at most %.4g a second", perSecond)
	case perSecond*60 >= 1:
		return fmt.Sprintf("at most %.4g a minute", perSecond*60)
	}
	return fmt.Sprintf("at most %.4g an hour", perSecond*3600)
}
