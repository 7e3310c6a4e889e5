package process

import (
	"slices"
	"time"

	"postern/shared/store/record"
)

// deployLag allows for Lambda to start old workers for a moment after a deploy has updated process.
const deployLag = 30 * time.Second

// isOutdatedFor reports whether a message or an event comes from a later deploy than the worker, whose routes and URLs are then the wrong ones.
// A later deploy from well before the worker started does not count: it was rolled back, so none of its workers will come.
func (w *worker) isOutdatedFor(origin record.Origin) bool {
	isLater := w.Config.Layer != 0 && origin.Layer > w.Config.Layer
	return isLater && origin.At.After(w.started.Add(-deployLag))
}

// mayBeOutdatedAbout judges by the record, since a line or a backlog can lead to an event with no message to warn the worker.
func (w *worker) mayBeOutdatedAbout(r *record.Record) bool {
	if w.isOutdatedFor(record.Origin{Layer: r.Layer, At: r.ReceivedAt}) {
		return true
	}
	// An operator may have replayed an old event to a new destination.
	isUnknown := func(d record.Delivery) bool {
		_, configured := w.Config.Destinations[d.Destination]
		return d.Open() && !configured
	}
	lacksName := w.Config.Sources[r.Source] == nil || slices.ContainsFunc(r.Outstanding.Deliveries, isUnknown)
	return lacksName && r.OpenedAt().After(w.started)
}
