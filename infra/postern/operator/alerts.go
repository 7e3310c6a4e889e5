package operator

import (
	"context"
	"errors"

	"postern/shared/admit"
	"postern/shared/alert"
	"postern/shared/config"
)

var errNoAlerts = errors.New("the stack's configuration has no `alerts`; add `alerts: {to: DESTINATION}` at the top of the file, and deploy")

// SendNotice queues a notice as sweep does, and returns the name of its event.
func (o *Operator) SendNotice(ctx context.Context, notice alert.Outgoing) (Name, error) {
	if !o.Config.HasAlerts() {
		return Name{}, errNoAlerts
	}
	err := notice.Send(ctx, admit.New(o.Config, o.Records, o.Queue, o.Now), o.Config)
	return Name{Source: config.AlertSource, ID: notice.ID}, err
}
