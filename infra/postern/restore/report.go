package restore

import "sync"

// Report counts what a restore did, or would do. Its JSON is a released interface.
type Report struct {
	// Copied counts the items that the stack lacked. Waiting counts those of them that are events to deliver.
	Copied  int `json:"copied"`
	Waiting int `json:"waiting"`
	// Present, Expired and Transient count the items that were not copied.
	Present   int `json:"present"`
	Expired   int `json:"expired"`
	Transient int `json:"transient"`
	// Bodies and Secrets count what was copied in S3 and Secrets Manager.
	Bodies   int          `json:"bodies"`
	Secrets  int          `json:"secrets"`
	Warnings map[Kind]int `json:"warnings"`
}

// Finding is something that the operator should know before a restore.
type Finding struct {
	Kind Kind
	// Subject names the item, event, tenant, destination or secret. It may hold a sender's text.
	Subject string
}

// Kind is a kind of finding.
type Kind string

// The kinds of finding.
const (
	BodyMissing     Kind = "body_missing"
	DamagedInBackup Kind = "damaged_in_backup"
	DamagedInStack  Kind = "damaged_in_stack"
	IDTaken         Kind = "id_taken"
	NotConfigured   Kind = "not_configured"
	SecretKept      Kind = "secret_kept"
	TenantInDoubt   Kind = "tenant_in_doubt"
	TenantNeedsKey  Kind = "tenant_needs_key"
	WasPaused       Kind = "was_paused"
)

var advice = map[Kind]string{
	BodyMissing:     "The event's body was not found, so it cannot be delivered or replayed. If a bucket has the body, run this with --from-bucket.",
	DamagedInBackup: "The backup's item is missing or unreadable, and is left out. Restore the table to an earlier time to get it.",
	DamagedInStack:  "The stack's item is unreadable, but is never overwritten. Delete it with `aws dynamodb delete-item`, and run this again.",
	IDTaken:         "Another event has this event's id by now, so this one is kept as a conflict. Compare the two with `postern events show`, and replay or discard it.",
	NotConfigured:   "The stack lacks the event's source or destination, so the event will die. Deploy that first, or redrive the event afterwards.",
	SecretKept:      "The stack's secret has another value than the old one, and keeps it. To change it, run `postern secret set`.",
	TenantInDoubt: "The tenant is left out, since it may have been removed on purpose. Pass --tenants to bring all of them back, " +
		"and then remove any that should stay removed. Another stack's tenants also need its key as TenantKeyArn.",
	TenantNeedsKey: "The tenant is left out, since the stack lacks the key of its secret. Deploy with Tenants=true and the old key as TenantKeyArn, " +
		"and run this again. Or set the secret anew with `postern tenant set`.",
	WasPaused: "The destination was paused, and a pause is not restored. To keep its events waiting, run `postern pause` first.",
}

// Advice says what a finding of this kind means, and what to do.
func (k Kind) Advice() string { return advice[k] }

// tally builds a Report. Its methods are safe for concurrent use.
type tally struct {
	mu      sync.Mutex
	report  Report
	onStep  func()
	onFound func(Finding)
}

func newTally(step func(), found func(Finding)) *tally {
	return &tally{report: Report{Warnings: map[Kind]int{}}, onStep: step, onFound: found}
}

func (t *tally) add(change func(*Report)) {
	t.mu.Lock()
	defer t.mu.Unlock()
	change(&t.report)
}

func (t *tally) step() {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.onStep()
}

func (t *tally) find(finding Finding) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.report.Warnings[finding.Kind]++
	t.onFound(finding)
}
