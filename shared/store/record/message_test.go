package record_test

import (
	"fmt"
	"testing"

	"postern/infra/test/expect"
	"postern/shared/store/record"
)

func TestMessageEncoding(t *testing.T) {
	for text, m := range map[string]record.Message{
		`{"format":1,"source":"payments","key":"` + key + `"}`:                fresh().WakeUp(),
		`{"format":1,"source":"s","key":"k","id":"\u0000\uffff","attempt":2}`: {Format: 1, Source: "s", Key: "k", ID: "\x00\uffff", Attempt: 2},
	} {
		expect.Equal(t, m.Encode(), text)
		got, err := record.DecodeMessage(text)
		expect.Equal(t, err, nil)
		expect.Equal(t, got, m)
	}
	const foreign = "not a Postern message; find what else sends to this queue"
	for text, want := range map[string]string{
		"hello": foreign, `{"key":"k"}`: foreign, `{"format":1}`: foreign,
		`{"format":2,"key":"k"}`: "message format 2 is from a later release; deploy that release again",
	} {
		_, err := record.DecodeMessage(text)
		expect.Equal(t, fmt.Sprint(err), want)
	}
}

func TestDeadLetterAnnouncesOnlyItsOwnDeath(t *testing.T) {
	r := fresh()
	attempt(r, policy, result("a", record.Permanent))
	letter := r.DeadLetter()
	expect.Equal(t, letter, record.Message{Format: 1, Source: "payments", Key: key, ID: "evt_1", Attempt: 1, Reason: "a: why"})
	expect.Equal(t, []bool{letter.Announces(r), r.WakeUp().Announces(r)}, []bool{true, false})
	expect.Equal(t, r.Redrive(start), nil)
	expect.Equal(t, letter.Announces(r), false)
	attempt(r, policy, result("a", record.Permanent))
	expect.Equal(t, letter.Announces(r), false)
}
