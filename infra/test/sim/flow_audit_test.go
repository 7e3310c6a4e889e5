package sim

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/tidwall/gjson"

	"postern/shared/store"
)

// flowAudit is what the audit knows of each destination's limits.
type flowAudit struct {
	// inService holds the deliveries that a destination is working on, even if their worker has crashed.
	inService map[string][]*serviceCall
	lastSent  map[string]*serviceCall
	// owners holds each backlog's dispatcher, by the key of its lease.
	owners map[string]owner
}

type owner struct {
	by    *invocation
	token string
	// until is the end of its lease by the true clock.
	until time.Time
}

func newFlowAudit() flowAudit {
	return flowAudit{inService: map[string][]*serviceCall{}, lastSent: map[string]*serviceCall{}, owners: map[string]owner{}}
}

// checkOwner looks at each write of a destination's lease.
func (w *world) checkOwner(by *invocation, item store.Item) {
	if !strings.HasPrefix(item.Key, "pace/") {
		return
	}
	before := w.owners[item.Key]
	token := gjson.Get(item.Doc, "holder").Str
	switch {
	case token == "":
		delete(w.owners, item.Key)
		return
	// Another worker only notes that there is a backlog.
	case token == before.token && by != before.by:
		return
	case before.by == nil || before.by == by:
	// One clock may be behind and the other ahead, so a holder does not count on the end of its lease.
	case time.Until(before.until) > 2*maxSkew:
		w.violate("%s has two dispatchers", item.Key)
	default:
		w.faults["takeover of a lease that ran out"]++
	}
	w.owners[item.Key] = owner{by: by, token: token, until: gjson.Get(item.Doc, "until").Time().Add(-by.skew)}
}

// checkLimits checks that a starting delivery keeps to its destination's concurrency and rate.
func (w *world) checkLimits(d *serviceCall) {
	settings := w.config.Destinations[d.to]
	// A handler that ignores its timeout ends with its process.
	w.inService[d.to] = slices.DeleteFunc(w.inService[d.to], func(other *serviceCall) bool { return other.overruns && other.by.ended.Load() })
	w.inService[d.to] = append(w.inService[d.to], d)
	if limit := int(settings.Concurrency); limit > 0 && len(w.inService[d.to]) > limit {
		w.violate("%s took %s over its concurrency", d.id, d.to)
	}

	last := w.lastSent[d.to]
	w.lastSent[d.to] = d
	// A busy CPU delays each send by a different amount, and the dispatchers that share a high rate
	// do not space their sends from each other's.
	if last == nil || w.latency > 0 || settings.Rate.PerSecond() > 64 {
		return
	}
	clockAhead := (d.by.skew - last.by.skew).Abs()
	if d.sent.Sub(last.sent)+clockAhead < time.Duration(settings.Rate) {
		w.violate("%s took %s over its rate", d.id, d.to)
	}
}

func (w *world) checkBacklogsAreEmpty() {
	records := store.New(&w.table, &w.bucket, time.Now)
	for _, name := range w.everConfigured {
		if front, _ := records.FrontOfBacklog(context.Background(), name, store.AllShards, 1); len(front) > 0 {
			w.violate("the backlog of %s is not empty", name)
		}
	}
}

func (w *world) leaveService(d *serviceCall) {
	w.inService[d.to] = slices.DeleteFunc(w.inService[d.to], func(other *serviceCall) bool { return other == d })
}
