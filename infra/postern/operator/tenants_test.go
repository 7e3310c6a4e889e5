package operator_test

import (
	"context"
	"fmt"
	"net/http"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	"postern/infra/postern/operator"
	"postern/infra/test/expect"
	"postern/infra/test/fake"
	"postern/infra/test/localtest"
	"postern/shared/config"
	"postern/shared/store"
	"postern/shared/store/record"
	"postern/shared/tenant"
)

const tenantsConfig = `
sources:
  billing: {provider: hmac-sha256, tenant: body.account, routes: [{to: shop}]}
  customers: {provider: hmac-sha256, secrets: per-tenant, routes: [{to: shop}]}
destinations:
  shop: {http: {url: "$SHOP"}}
`

func secretOf(name string) string { return "the secret of " + name }

func startTenants(t *testing.T) *localtest.Stack {
	s := localtest.Start(t, tenantsConfig)
	for _, name := range []string{"acme", "bolt"} {
		s.SetTenant("customers", name, secretOf(name))
	}
	return s
}

// sendAs has a tenant of the source "customers" send an event, later than the event before.
func sendAs(s *localtest.Stack, name, body string, status int) {
	s.Advance(10 * time.Millisecond)
	s.Post(s.SignAs("customers", name, secretOf(name), body), status)
}

func statusOf(t *testing.T, o *operator.Operator) operator.Status {
	t.Helper()
	status, err := o.Status(t.Context(), "https://example.com/hooks/")
	expect.NoError(t, err)
	return status
}

// paged lists the events that fit as "tenant id", through every page.
func paged(t *testing.T, o *operator.Operator, f operator.Filter, size int) (names []string) {
	t.Helper()
	for after, more := "", true; more; more = after != "" {
		page, err := o.Page(t.Context(), f, after, size)
		expect.NoError(t, err)
		for _, match := range page.Matches {
			names = append(names, match.Tenant+" "+match.ID)
		}
		after = page.Next
	}
	return names
}

// plainKey stands in for KMS beside a table in memory.
type plainKey struct{}

func (plainKey) Encrypt(_ context.Context, _ tenant.ID, text []byte) ([]byte, error) {
	return text, nil
}
func (plainKey) Decrypt(_ context.Context, _ tenant.ID, text []byte) ([]byte, error) {
	return text, nil
}

// memory is a stack's table in memory, for tests that need many records.
type memory struct {
	*operator.Operator
	t     *testing.T
	table *countingTable
	count int
}

func inMemory(t *testing.T) *memory {
	s := localtest.Start(t, tenantsConfig)
	m := &memory{Operator: s.Operator, t: t, table: &countingTable{}}
	m.Records = store.New(m.table, &fake.Bucket{}, time.Now)
	return m
}

// add stores events of one tenant, each a millisecond after the one before.
func (m *memory) add(name string, state record.State, count int) {
	for range count {
		m.count++
		r := record.New("customers", strconv.Itoa(m.count), "paid", time.UnixMilli(int64(m.count)))
		r.Tenant = name
		r.TenantScoped = true
		r.State = state
		expect.NoError(m.t, m.Records.Create(m.t.Context(), r, record.Payload{}))
	}
}

func TestABacklogDoesNotHideAnotherTenantsDeadEvent(t *testing.T) {
	t.Parallel()
	m := inMemory(t)
	for i := range 9 {
		m.add(fmt.Sprint("busy", i), record.Pending, 10+i)
	}
	m.add("broken", record.Dead, 2)
	m.add("forger", record.Conflict, 1)
	status := statusOf(t, m.Operator)
	var rows []string
	for _, row := range status.Tenants {
		rows = append(rows, fmt.Sprint(row.Tenant, " ", row.Waiting, row.Dead, row.Conflicts))
	}
	expect.Equal(t, rows, []string{"busy8 18 0 0", "busy7 17 0 0", "busy6 16 0 0", "busy5 15 0 0", "busy4 14 0 0", "broken 0 2 0", "forger 0 0 1"})
	expect.Equal(t, status.TenantsPartial, false)

	m.add("flood", record.Pending, 600)
	status = statusOf(t, m.Operator)
	expect.Equal(t, status.TenantsPartial, true)
	expect.Equal(t, status.Tenants[:2], []operator.TenantStatus{
		{Source: "customers", Tenant: "flood", Waiting: 500, WaitingPartial: true},
		{Source: "customers", Tenant: "broken", Dead: 2, WaitingPartial: true},
	})
}

func TestStatusReadsTheSameHoweverManyTenantsAreRegistered(t *testing.T) {
	t.Parallel()
	m := inMemory(t)
	m.add("t0", record.Pending, 3)
	m.add("t0", record.Conflict, 1)
	directory := tenant.Directory{Table: m.Records, Key: plainKey{}, Now: time.Now}
	costWith := func(tenants int) []int64 {
		for i := range tenants {
			_, err := directory.Set(t.Context(), tenant.ID{Source: "customers", Tenant: fmt.Sprint("t", i)}, "a secret", false)
			expect.NoError(t, err)
		}
		m.table.calls.Store(0)
		m.table.read.Store(0)
		statusOf(t, m.Operator)
		return []int64{m.table.calls.Load(), m.table.read.Load()}
	}
	withOne := costWith(1)
	expect.Equal(t, costWith(300), withOne)
}

func TestStatusShowsWhereATenantGoesAndMissesNoSecret(t *testing.T) {
	t.Parallel()
	s := startTenants(t)
	status := statusOf(t, s.Operator)
	expect.Equal(t, status.Sources[0].URL, "https://example.com/hooks/billing")
	expect.Equal(t, status.Sources[1].URL, "https://example.com/hooks/customers/{tenant}")
	expect.Equal(t, status.MissingSecrets, []string{})
	from, err := s.Operator.Sender(t.Context(), s.HooksURL, "customers")
	expect.NoError(t, err)
	expect.Equal(t, from.Secret, "")
}

func TestBothKindsOfConflictAreCountedAndListedInOrder(t *testing.T) {
	t.Parallel()
	s := startTenants(t)
	for _, status := range []int{http.StatusOK, http.StatusConflict} {
		body := fmt.Sprintf(`{"id":"a","account":"field","n":%d}`, status)
		sendAs(s, "acme", body, status)
		s.Advance(10 * time.Millisecond)
		s.Send("billing", body, status)
		sendAs(s, "bolt", body, status)
	}
	conflicts := operator.Filter{State: record.Conflict}
	expect.Equal(t, paged(t, s.Operator, conflicts, 1), []string{"bolt a~conflict-1", "field a~conflict-1", "acme a~conflict-1"})
	conflicts.OldestFirst = true
	expect.Equal(t, paged(t, s.Operator, conflicts, 1), []string{"acme a~conflict-1", "field a~conflict-1", "bolt a~conflict-1"})

	status := statusOf(t, s.Operator)
	expect.Equal(t, status.Conflicts, 3)
	expect.Equal(t, status.Tenants, []operator.TenantStatus{
		{Source: "billing", Tenant: "field", Waiting: 1, Conflicts: 1},
		{Source: "customers", Tenant: "acme", Waiting: 1, Conflicts: 1},
		{Source: "customers", Tenant: "bolt", Waiting: 1, Conflicts: 1},
	})
	forAlarm, err := s.Operator.Records.Count(t.Context())
	expect.NoError(t, err)
	expect.Equal(t, forAlarm.Conflicts, 1)
}

func TestAChangeSparesAnotherTenantsEventWithTheSameID(t *testing.T) {
	t.Parallel()
	s := startTenants(t)
	s.Shop.Answer(http.StatusGone, http.StatusGone)
	sendAs(s, "acme", `{"id":"a"}`, http.StatusOK)
	sendAs(s, "bolt", `{"id":"a"}`, http.StatusOK)
	s.Drain()
	sendAs(s, "bolt", `{"id":"a","n":2}`, http.StatusConflict)
	spared := s.Record("customers/bolt", "a", record.Dead)

	for _, action := range []operator.Action{operator.Redrive, operator.Discard, operator.Replay, operator.Discard, operator.Erase} {
		bulk := operator.Bulk{Action: action, Filter: operator.Filter{Tenant: "acme"}}
		if action == operator.Replay {
			bulk.Filter.State = record.Discarded
		}
		selected := []operator.Selected{{Key: spared.Key()}, {Key: record.Key(record.TenantScope("customers", "acme"), "a")}}
		tally, err := s.Operator.ApplyAll(t.Context(), bulk, selected, func(operator.Tally) {})
		expect.NoError(t, err)
		expect.Equal(t, tally, operator.Tally{Changed: 1, Skipped: 1})
	}
	expect.Equal(t, s.Record("customers/bolt", "a", record.Dead).Version, spared.Version)
	conflicts, err := s.Operator.Conflicts(t.Context(), s.Record("customers/acme", "a", record.Discarded))
	expect.NoError(t, err)
	expect.Equal(t, len(conflicts), 0)

	// A redrive waits in its tenant's own group of the queue.
	wakeUps, err := s.Cloud.Queue.Receive(t.Context(), time.Hour, 0)
	expect.NoError(t, err)
	message, err := record.DecodeMessage(wakeUps[0].Body)
	expect.NoError(t, err)
	expect.Equal(t, message.Group(), record.Group("customers", "acme"))
}

func TestASearchSeesTheTenant(t *testing.T) {
	t.Parallel()
	s := startTenants(t)
	sendAs(s, "acme", `{"id":"a"}`, http.StatusOK)
	sendAs(s, "bolt", `{"id":"a"}`, http.StatusOK)
	page, err := s.Operator.Page(t.Context(), operator.Filter{Contains: "ACME"}, "", 10)
	expect.NoError(t, err)
	expect.Equal(t, len(page.Matches), 1)
	expect.Equal(t, page.Matches[0].Excerpt.In, "tenant")
	expect.Equal(t, page.Matches[0].Excerpt.OutlivesErasure(), true)

	where, err := operator.ParseWhere(`$tenant == "bolt"`)
	expect.NoError(t, err)
	expect.Equal(t, paged(t, s.Operator, operator.Filter{Where: where}, 10), []string{"bolt a"})
}

func TestAReplayGivesAnEventOnlyAMissingFieldTenant(t *testing.T) {
	t.Parallel()
	yaml := strings.Replace(tenantsConfig, "tenant: body.account, ", "", 1)
	s := localtest.Start(t, yaml)
	s.SetTenant("customers", "acme", secretOf("acme"))
	const body = `{"id":"a","type":"paid","account":"field","user":"other"}`
	s.Send("billing", body, http.StatusOK)
	sendAs(s, "acme", body, http.StatusOK)
	s.Drain()

	tenantAfterReplay := func(source, field string) string {
		later := strings.NewReplacer("secrets: per-tenant, ", "", "routes:", "tenant: "+field+", routes:", "$SHOP", s.Shop.URL).Replace(yaml)
		cfg, err := config.Parse("later.yaml", []byte(later))
		expect.NoError(t, err)
		o := operator.New(cfg, s.Cloud, s.Now)
		_, err = o.Apply(t.Context(), operator.Replay, s.Record(source, "a", record.Done).Key())
		expect.NoError(t, err)
		s.Drain()
		return s.Record(source, "a", record.Done).Tenant
	}
	expect.Equal(t, tenantAfterReplay("billing", "body.account"), "field")
	expect.Equal(t, tenantAfterReplay("billing", "body.user"), "field")
	expect.Equal(t, tenantAfterReplay("customers/acme", "body.account"), "acme")
}

func TestOneTenantsFailuresDoNotMakeASharedDestinationFailing(t *testing.T) {
	t.Parallel()
	s := startTenants(t)
	sent := 0
	answer := func(name string, statuses ...int) operator.DestinationStatus {
		for _, status := range statuses {
			sent++
			s.Shop.Answer(status)
			sendAs(s, name, fmt.Sprintf(`{"id":"%d"}`, sent), http.StatusOK)
			s.Drain()
		}
		return shopStatus(t, s)
	}
	if d := answer("acme", 422, 422, 422); !d.Failing {
		t.Errorf("with one tenant: %+v", d)
	}
	answer("bolt", 200)
	if d := answer("acme", 422, 422, 422); d.Failing || d.LastError != "HTTP 422" {
		t.Errorf("after another tenant was served: %+v", d)
	}
	if d := answer("bolt", 422); !d.Failing {
		t.Errorf("after both failed: %+v", d)
	}
}

func TestARareTenantIsFoundInBoundedSteps(t *testing.T) {
	t.Parallel()
	m := inMemory(t)
	m.add("rare", record.Dead, 1)
	m.add("busy", record.Dead, 2000)
	m.add("rare", record.Dead, 1)
	rare := operator.Filter{Tenant: "rare"}
	m.table.read.Store(0)
	page, err := m.Page(t.Context(), rare, "", 50)
	expect.NoError(t, err)
	if read := m.table.read.Load(); !page.Unfinished || len(page.Matches) != 1 || read > 2500 {
		t.Errorf("%d events for %d reads; unfinished: %t", len(page.Matches), read, page.Unfinished)
	}
	expect.Equal(t, paged(t, m.Operator, rare, 50), []string{"rare 2002", "rare 1"})

	var steps []int
	for batch, err := range m.Scan(t.Context(), rare, "", 0) {
		expect.NoError(t, err)
		steps = append(steps, batch.Seen)
	}
	expect.Equal(t, slices.Max(steps), store.MaxBatch)
}

func TestAFollowerOutlastsAnotherTenantsBurst(t *testing.T) {
	t.Parallel()
	m := inMemory(t)
	m.add("rare", record.Pending, 1)
	m.add("busy", record.Pending, 1500)
	follower, err := m.Follow(t.Context(), operator.Filter{Tenant: "rare", State: record.Discarded, Since: time.UnixMilli(1)})
	expect.NoError(t, err)
	var found []string
	look := func() {
		_, err := follower.Look(t.Context(), func(a operator.Arrival) { found = append(found, a.ID) })
		expect.NoError(t, err)
	}
	look()
	look()
	_, err = m.Apply(t.Context(), operator.Discard, record.Key(record.TenantScope("customers", "rare"), "1"))
	expect.NoError(t, err)
	look()
	expect.Equal(t, found, []string{"1"})
}
