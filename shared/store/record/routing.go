package record

import "time"

// maxRoutingCrashes is how many routing leases may run out before the event is given up.
// From the second lease on the event runs alone, so no other event can be to blame.
const maxRoutingCrashes = 4

// RoutingLease covers the work that comes before any delivery is leased: running filters and reading order keys.
// Process takes this lease only when it suspects a crash, so a healthy event never has one.
type RoutingLease struct {
	// Until is when the lease ends. It is zero if nobody holds it.
	Until time.Time `json:"until,omitzero"`
	// Crashes counts the leases in a row that ran out.
	Crashes int `json:"crashes,omitzero"`
}

// IsZero reports whether the lease is free and no crash has been counted.
func (l RoutingLease) IsZero() bool { return l.Until.IsZero() && l.Crashes == 0 }

// BeginRouting takes the routing lease.
func (r *Record) BeginRouting(now time.Time) { r.Outstanding.Routing.Until = stamp(now.Add(Lease)) }

// AbandonRouting frees the routing lease after an ordinary error, and keeps the count of crashes.
func (r *Record) AbandonRouting() { r.Outstanding.Routing.Until = time.Time{} }

// EndRouting frees the routing lease and forgets its crashes, since the request has been read.
func (r *Record) EndRouting() { r.Outstanding.Routing = RoutingLease{} }

// SettleRoutingCrash counts a routing lease that has run out as a failed attempt, and reports whether there was one.
func (r *Record) SettleRoutingCrash(now time.Time) bool {
	lease := &r.Outstanding.Routing
	if lease.Until.IsZero() || now.Before(lease.Until) {
		return false
	}
	r.Attempt++
	r.appendLog(LogEntry{
		Attempt: r.Attempt, At: lease.Until.Add(-Lease), Step: RouteStep, Outcome: Crashed,
		Error: "the function crashed or timed out while it read the request for `when` or `order`",
	})
	lease.Until = time.Time{}
	lease.Crashes++
	return true
}

// RoutesAlone reports whether reading the request is suspected of crashing process, so that the event must be its
// worker's only job.
func (r *Record) RoutesAlone() bool { return r.Outstanding.Routing.Crashes > 0 || r.Outstanding.Alone }

// KeepsCrashingRouting reports whether reading the request has crashed process so often that the event must be given
// up.
func (r *Record) KeepsCrashingRouting() bool {
	return r.Outstanding.Routing.Crashes >= maxRoutingCrashes
}

// IsolateRedrive prepares the event for a later redrive, which will run alone and count its crashes from zero.
func (r *Record) IsolateRedrive() {
	r.EndRouting()
	r.Outstanding.Alone = true
}
