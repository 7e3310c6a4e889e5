package alert

import (
	"testing"

	"github.com/go-json-experiment/json"

	"postern/infra/test/expect"
	"postern/shared/alert/symptom"
	"postern/shared/delivery/flowcontrol"
)

// opensWhole fails unless every member of a stored document is read, and written back the same.
func opensWhole[T any](t *testing.T, stored string) {
	t.Helper()
	var value T
	expect.NoError(t, json.Unmarshal([]byte(stored), &value, json.RejectUnknownMembers(true)))
	written, err := json.Marshal(value)
	expect.NoError(t, err)
	expect.Equal(t, string(written), stored)
}

func TestStoredFormats(t *testing.T) {
	const at = `"2027-01-02T03:04:05Z"`
	opensWhole[ledger](t, `{"outages":{"shop":{"open":true,"calm_since":`+at+`,"ended":`+at+`,"relapses":1}},`+
		`"known":{"death/pay/0a":{"at":`+at+`,"record":"ab"}},"outbox":[{"id":"notice_0a","type":"events.dead","body":"{}"}]}`)
	opensWhole[symptom.Runs](t, `{"runs":[{"kind":"death","destination":"shop","reason":"HTTP 422","secret":"api/pay",`+
		`"count":2,"first":`+at+`,"last":`+at+`,"record":"ab"}]}`)
	opensWhole[flowcontrol.Trouble](t, `{"since":`+at+`,"reason":"HTTP 503","missing_secret":"destination/shop",`+
		`"only_notices":true,"only_tenant":"pay/0a","only_retries":["ab"]}`)
}

func TestANoticeNamesTheStackThatItsTableBelongsTo(t *testing.T) {
	stack := StackOf("hooks-prod-EventTable-1A2B3C4D5E6F", false)
	expect.Equal(t, stack.command("status"), "`postern status --stack hooks-prod`")
}
