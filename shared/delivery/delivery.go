// Package delivery groups what lies between a stored event and the team's service.
// An event meets the parts in this order:
//
//   - routing chooses the event's destinations and shapes it for each, with the help of jq.
//   - order holds the event back until earlier events about the same object are done.
//   - flowcontrol holds the event back until the destination can take more.
//   - destination sends the event, and reason describes a failure.
//
// Package process drives them.
package delivery

import (
	"context"

	"postern/shared/event"
)

// Send delivers an event to one destination, within that destination's timeout.
// On success, answer is what the destination said, for the event's log. It may be empty, and holds no credential.
type Send func(ctx context.Context, e event.Event) (answer string, err error)
