package record

// This file reads what only earlier releases stored. Dead records never expire, so any such shape may still turn up.
// Packages store, flowcontrol and order each have a file of the same name for their items.

import "slices"

// retiredFlags opens a delivery that has "probe" or "interrupted". Naming the flags keeps them out of Delivery.Unknown,
// so the next write drops them. If they were written back, a rollback would find them out of date.
type retiredFlags struct {
	Probe       bool `json:"probe,omitzero"`
	Interrupted bool `json:"interrupted,omitzero"`
}

// lacksBodySize recognises a record that has "object" but no "size". Its body in S3 may be of any size.
func (r *Record) lacksBodySize() bool { return r.Object != "" && r.LargeBody == 0 }

// migrateLease opens a record whose state is "running" though no delivery has "running".
// The first release leased the whole record, and only the log said which deliveries the attempt covered.
func (r *Record) migrateLease() {
	deliveries := r.Outstanding.Deliveries
	if r.State != Running || slices.ContainsFunc(deliveries, func(d Delivery) bool { return d.Running != 0 }) {
		return
	}
	for _, entry := range r.Log {
		d := r.delivery(entry.Destination)
		if d == nil || !d.Open() {
			continue
		}
		d.Running = 0
		if entry.Outcome == Started {
			d.Running = entry.Attempt
		}
	}
	for i, d := range deliveries {
		if d.Running != 0 {
			deliveries[i].Due = r.Due
		}
	}
}
