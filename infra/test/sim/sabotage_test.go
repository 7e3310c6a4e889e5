package sim

import (
	"context"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"postern/shared/admit"
	"postern/shared/store"
	"postern/shared/store/record"
)

type guardless struct{ *store.Store }

func (guardless) Guard(_ context.Context, _, _ string, claim store.EventID, _ time.Duration) (store.EventID, error) {
	return claim, nil
}

// resendless shows a duplicate's record as one whose attempt has started.
type resendless struct{ *store.Store }

func (r resendless) Get(ctx context.Context, key string) (*record.Record, error) {
	stored, err := r.Store.Get(ctx, key)
	if err == nil {
		stored.Attempt++
	}
	return stored, err
}

func (s sabotage) tamperWith(admitter *admit.Admitter, a access) {
	if s.noGuard {
		admitter.Records = guardless{a.store()}
	} else if s.noResend {
		admitter.Records = resendless{a.store()}
	}
}

var (
	leaseOfRecord = regexp.MustCompile(`"running","due":"\d{4}`)
	nextSend      = regexp.MustCompile(`"next":"\d{4}`)
	until         = regexp.MustCompile(`"until":"\d{4}`)
	latestOfLine  = regexp.MustCompile(`"latest":\{"by":"\d+"`)
	byOfEntry     = regexp.MustCompile(`"by":"\d+",("rank":-?1,)?"n"`)
)

// tamperWithItem stores a lease or a turn as run out, a rate as unused, or a line with its order forgotten.
func (s sabotage) tamperWithItem(item store.Item) store.Item {
	isLine, isLease := strings.HasPrefix(item.Key, "order/"), strings.HasPrefix(item.Key, "pace/")
	switch {
	case s.noLease:
		item.Doc = leaseOfRecord.ReplaceAllString(item.Doc, `"running","due":"1999`)
	case isLine && s.noTurn, isLease && s.noOwner:
		item.Doc = until.ReplaceAllString(item.Doc, `"until":"1999`)
	case isLine && s.noBy:
		item.Doc = byOfEntry.ReplaceAllString(item.Doc, `"n"`)
	case isLine && s.noLatest:
		item.Doc = latestOfLine.ReplaceAllString(item.Doc, `"latest":{"by":""`)
	case isLease && s.noPace:
		item.Doc = nextSend.ReplaceAllString(item.Doc, `"next":"1999`)
	}
	return item
}

// freeLeasesOf has a crashed worker's leases on destinations run out at once.
func (w *world) freeLeasesOf(crashed *invocation) {
	for key, holder := range w.owners {
		if !w.noWaitAfterCrash || holder.by != crashed {
			continue
		}
		item, _ := w.table.Get(context.Background(), key)
		item.Doc = until.ReplaceAllString(item.Doc, `"until":"1999`)
		_ = w.table.Replace(context.Background(), item, item.Version)
	}
}

func TestSimulationNoticesABrokenRule(t *testing.T) {
	for violation, broken := range map[string]sabotage{
		"run at once":                   {noLease: true},
		"is stuck":                      {noSweep: true},
		"with no fault and no operator": {noGuard: true},
		"with no message sent":          {noResend: true},
		"of one subject reach":          {noTurn: true},
		"overtook":                      {noBy: true},
		"and not as late":               {noLatest: true},
		"has two dispatchers":           {noOwner: true},
		"over its rate":                 {noPace: true},
		"over its concurrency":          {noWaitAfterCrash: true},
	} {
		t.Run(violation, func(t *testing.T) {
			for seed := range uint64(300) {
				w, _ := storm(t, seed, broken)
				if i := slices.IndexFunc(w.violations, func(found string) bool { return strings.Contains(found, violation) }); i >= 0 {
					t.Logf("seed %d: %s", seed, w.violations[i])
					return
				}
			}
			t.Errorf("no seed notices %+v", broken)
		})
	}
}
