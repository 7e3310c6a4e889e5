package receive_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"runtime"
	"strings"
	"testing"
	"time"

	"postern/infra/test/fake"
	"postern/shared/admit"
	"postern/shared/config"
	"postern/shared/platform/telemetry"
	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/provider/sign"
	"postern/shared/receive"
	"postern/shared/store"
	"postern/shared/store/record"
)

// allocationBudget is half the function's memory. It holds even if nothing is collected.
const allocationBudget = 256 << 20

type oneSecret struct{}

func (oneSecret) Get(context.Context, string) ([]string, error)     { return []string{"key"}, nil }
func (oneSecret) Refresh(context.Context, string) ([]string, error) { return []string{"key"}, nil }

func lambdaEventOf(t *testing.T, r provider.Request, inBase64 bool) []byte {
	t.Helper()
	var body any = string(r.Body)
	if inBase64 {
		body = r.Body
	}
	event, err := json.Marshal(map[string]any{
		"rawPath": "/hooks/s", "headers": r.Headers, "body": body, "isBase64Encoded": inBase64,
		"requestContext": map[string]any{"http": map[string]string{"method": http.MethodPost}},
	})
	if err != nil {
		t.Fatal(err)
	}
	return event
}

// meter is a receiver with one source, that notes what its dearest invocation cost.
type meter struct {
	*receive.Receiver
	t         *testing.T
	allocated uint64
	took      time.Duration
}

func newMeter(t *testing.T, settings string) *meter {
	t.Helper()
	c, err := config.Parse("f", []byte("destinations: {d: {handler: h}}\nsources: {s: {provider: hmac-sha256, routes: [{to: d}], "+settings+"}}"))
	if err != nil {
		t.Fatal(err)
	}
	return &meter{t: t, Receiver: &receive.Receiver{
		Admitter: admit.Admitter{Records: store.New(&fake.Table{}, &fake.Bucket{}, time.Now), Queue: &fake.Queue{}, Now: time.Now},
		Config:   c, Secrets: oneSecret{}, Log: telemetry.JSON(io.Discard, "test"),
	}}
}

func (m *meter) sign(body string) provider.Request {
	m.t.Helper()
	r, err := sign.Request(m.Config.Sources["s"].Provider, provider.Request{Body: []byte(body)}, "key", "evt_1", time.Now())
	if err != nil {
		m.t.Fatal(err)
	}
	return r
}

func (m *meter) expect(r provider.Request, status int) (response receive.Response) {
	m.t.Helper()
	event := lambdaEventOf(m.t, r, true)
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := time.Now()
	out, err := m.Invoke(m.t.Context(), event)
	m.took = max(m.took, time.Since(start))
	runtime.ReadMemStats(&after)
	m.allocated = max(m.allocated, after.TotalAlloc-before.TotalAlloc)
	if err != nil || json.Unmarshal(out, &response) != nil || response.Status != status {
		m.t.Fatalf("got %.300s, %v; want status %d", out, err, status)
	}
	if m.allocated > allocationBudget {
		m.t.Fatalf("an invocation allocated %d MiB", m.allocated>>20)
	}
	return response
}

func repeatTo(unit string, size int) string { return strings.Repeat(unit, size/len(unit)) }

func numberedTo(format string, size int) string {
	var out []byte
	for i := 0; len(out) < size-len(format)-8; i++ {
		out = fmt.Appendf(out, format, i)
	}
	return string(out)
}

// staysLinear runs a scenario at a sixteenth of the largest body, then at the largest.
// Quadratic work would grow 256 times.
func staysLinear(t *testing.T, settings string, scenario func(m *meter, size int)) {
	t.Helper()
	if testing.Short() {
		t.Skip("sends 4 MiB bodies")
	}
	small, large := newMeter(t, settings), newMeter(t, settings)
	scenario(small, record.MaxBody/16)
	scenario(large, record.MaxBody)
	t.Logf("%d KiB in %v, then %d KiB in %v", small.allocated>>10, small.took, large.allocated>>10, large.took)
	// The constant term is for a busy machine.
	if large.allocated > 48*small.allocated || large.took > 100*small.took+10*time.Second {
		t.Error("the cost grows faster than the body")
	}
}

func TestWorstBodiesStayLinear(t *testing.T) {
	nest := func(depth int) string { return strings.Repeat("[", depth) + strings.Repeat("]", depth) }
	// The id comes last, so that finding it reads everything.
	object := func(value func(int) string) func(int, string) string {
		return func(size int, mark string) string {
			return `{"v":` + value(size-64) + `,"mark":` + mark + `,"id":"evt_1"}`
		}
	}
	for name, c := range map[string]struct {
		settings string
		body     func(size int, mark string) string
	}{
		"tiny elements":  {"", object(func(n int) string { return "[" + repeatTo("1,", n) + "1]" })},
		"tiny members":   {"", object(func(n int) string { return "{" + numberedTo(`"%x":0,`, n) + `"":0}` })},
		"deepest values": {"", object(func(n int) string { return "[" + repeatTo(nest(field.MaxDepth-2)+",", n) + "1]" })},
		"only nesting":   {"id: header.X-Id", object(func(n int) string { return nest(n / 2) })},
		"huge number":    {"", object(func(n int) string { return "1" + repeatTo("0", n/2) + "e" + repeatTo("9", n/2) })},
		"escapes":        {"", object(func(n int) string { return `"` + repeatTo(`\n\u0000`, n) + `"` })},
		"form fields": {"id: form.id|header.X-Id|method, volatile: form.sent", func(n int, mark string) string {
			return numberedTo("%x=&", n-64) + "id=evt_1&mark=" + mark
		}},
		"form escapes": {"id: form.id, volatile: form.sent", func(n int, mark string) string {
			return "v=" + repeatTo(";", n-64) + "&id=evt_1&mark=" + mark
		}},
	} {
		t.Run(name, func(t *testing.T) {
			staysLinear(t, c.settings, func(m *meter, size int) {
				first := m.sign(c.body(size, "1"))
				m.expect(first, http.StatusOK)
				if m.expect(first, http.StatusOK).Headers["Idempotent-Replayed"] != "true" {
					t.Error("a repeat was not a duplicate")
				}
				other := m.sign(c.body(size, "2"))
				m.expect(other, http.StatusConflict)
				other.Headers = first.Headers
				m.expect(other, http.StatusUnauthorized)
			})
		})
	}
}

func TestEveryConflictSlotTaken(t *testing.T) {
	if testing.Short() {
		t.Skip("sends 4 MiB bodies")
	}
	m := newMeter(t, "")
	for i := range record.MaxConflicts + 2 {
		status := http.StatusConflict
		if i == 0 {
			status = http.StatusOK
		}
		response := m.expect(m.sign(fmt.Sprintf(`{"id":"evt_1","n":%d,"v":"%s"}`, i, repeatTo("x", record.MaxBody-64))), status)
		if kept := strings.Contains(response.Body, "kept_as"); kept != (i > 0 && i <= record.MaxConflicts) {
			t.Errorf("request %d got %s", i, response.Body)
		}
	}
}

func TestSizeLimits(t *testing.T) {
	m := newMeter(t, "")
	m.expect(m.sign(repeatTo("x", record.MaxBody)), http.StatusOK)
	m.expect(m.sign(repeatTo("x", record.MaxBody+1)), http.StatusRequestEntityTooLarge)

	r := m.sign("{}")
	room := receive.MaxHeaders
	for name, value := range r.Headers {
		room -= len(name) + len(value)
	}
	r.Headers["x-signature"] += repeatTo(",", room)
	m.expect(r, http.StatusOK)
	r.Headers["x-signature"] += ","
	m.expect(r, http.StatusRequestHeaderFieldsTooLarge)
}

func TestLongIDAndType(t *testing.T) {
	for _, size := range []int{record.MaxType, record.MaxType + 1, record.MaxID, record.MaxID + 1, record.MaxBody/2 - 16} {
		m, text := newMeter(t, ""), repeatTo("<", size)
		body := `{"id":"` + text + `","type":"` + text + `"`
		m.expect(m.sign(body+"}"), http.StatusOK)
		m.expect(m.sign(body+" }"), http.StatusOK)
		m.expect(m.sign(body+`,"n":1}`), http.StatusConflict)
		r, err := m.Records.Get(t.Context(), record.Key("s", text))
		if err != nil {
			t.Fatal(err)
		}
		if hashed := strings.HasPrefix(r.ID, "sha256:"); hashed != (size > record.MaxID) || r.Type != text[:record.MaxType] {
			t.Errorf("%d bytes are stored as the id %.80q and a type of %d", size, r.ID, len(r.Type))
		}
	}
}

func TestNestingLimits(t *testing.T) {
	// A respelled body is a duplicate, then a conflict, then has no id but its hash.
	for depth, status := range map[int]int{field.MaxDepth: 200, field.MaxDepth + 1: 409, 10000: 409, 10001: 200} {
		m, body := newMeter(t, ""), `{"id":"evt_1","v":`+strings.Repeat("[", depth-1)+strings.Repeat("]", depth-1)+"}"
		if first := m.expect(m.sign(body), http.StatusOK); strings.Contains(first.Body, "evt_1") != (depth <= 10000) {
			t.Errorf("depth %d got %s", depth, first.Body)
		}
		m.expect(m.sign(body+" "), status)
	}
}

func TestBatchLimits(t *testing.T) {
	if testing.Short() {
		t.Skip("stores 5,000 events")
	}
	batch := func(shared string, items int) string {
		return `{"shared":"` + shared + `","events":[` + strings.Repeat(`{"n":1},`, items-1) + `{"n":1}]}`
	}
	m := newMeter(t, "batch: body.events, id: unique")
	m.expect(m.sign(batch("", provider.MaxItems)), http.StatusOK)
	m.expect(m.sign(batch("", provider.MaxItems+1)), http.StatusRequestEntityTooLarge)
	// Each of these gives every item a copy of the shared value.
	for _, settings := range []string{"keep_envelope: true", "id: [body.shared, item.n]", "type: [item.n, body.shared]"} {
		m := newMeter(t, "batch: body.events, "+settings)
		m.expect(m.sign(batch(repeatTo("x", 1<<20), 300)), http.StatusRequestEntityTooLarge)
	}
}

func TestBatchReadsItsEnvelopeOnce(t *testing.T) {
	if testing.Short() {
		t.Skip("sends 4 MiB bodies")
	}
	body := `{"v":[` + repeatTo("1,", record.MaxBody/10*9) + `1],"events":[` + numberedTo(`{"n":%d},`, 40000) + `{}],"type":"a"}`
	own, shared := newMeter(t, "batch: body.events, id: item.n, type: item.n"), newMeter(t, "batch: body.events, id: item.n, type: body.type")
	own.expect(own.sign(body), http.StatusOK)
	shared.expect(shared.sign(body), http.StatusOK)
	if shared.took > 3*own.took+2*time.Second {
		t.Errorf("a type from the envelope took %v, one from the item %v", shared.took, own.took)
	}
}
