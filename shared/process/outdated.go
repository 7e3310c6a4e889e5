package process

import (
	"slices"
	"time"

	"postern/shared/store/record"
)

// deployLag allows for Lambda to start old workers for a moment after a deploy has updated process.
const deployLag = 30 * time.Second

// isOutdatedFor reports whether a message or an event comes from a later deploy than this worker's, so that the
// worker's routes and URLs are out of date. An origin from well before the worker started does not count: that deploy
// was rolled back, so none of its workers will come.
func (w *worker) isOutdatedFor(origin record.Origin) bool {
	isLater := w.Config.Layer != 0 && origin.Layer > w.Config.Layer
	return isLater && origin.At.After(w.started.Add(-deployLag))
}

// mayBeOutdatedAbout is like isOutdatedFor, but goes by the record.
// A job that a line or a backlog started has no message whose origin could warn the worker.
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
