package record

import (
	"cmp"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

const (
	messageFormat = 1
	// MaxDelay is the longest that SQS delays a message.
	MaxDelay = 15 * time.Minute
)

// Message is a queue message. It only names a record or a backlog, so it can safely be lost, repeated or reordered.
// A message with an Attempt is a dead letter: it says that the event died in that attempt.
type Message struct {
	Format  int    `json:"format"`
	Source  string `json:"source"`
	Tenant  string `json:"tenant,omitempty"`
	Key     string `json:"key"`
	ID      string `json:"id,omitempty"`
	Attempt int    `json:"attempt,omitzero"`
	Reason  string `json:"reason,omitempty"`
	// Backlog names a destination whose backlog may need a dispatcher, and Shard a shard of that backlog.
	Backlog string `json:"backlog,omitempty"`
	Shard   int    `json:"shard,omitzero"`
	// Lines holds the keys of the lines that the event has joined.
	// Process advances any of them in which the event no longer needs its place.
	Lines []string `json:"lines,omitempty"`
	// Origin is zero on a dead letter, and if the sending function had no configuration layer.
	Origin Origin `json:"origin,omitzero"`
	// Delay is how long the queue keeps the message out of sight.
	Delay time.Duration `json:"-"`
}

// Origin says under which version of the configuration's layer a message was first sent, and when.
type Origin struct {
	Layer int       `json:"layer"`
	At    time.Time `json:"at"`
}

// From returns the message with its Origin set, unless it already has one.
func (m Message) From(layer int, now time.Time) Message {
	if m.Origin.Layer == 0 && layer != 0 {
		m.Origin = Origin{Layer: layer, At: stamp(now)}
	}
	return m
}

// Group is the message's group in SQS, which serves a quiet group ahead of a busy one.
func (m Message) Group() string { return cmp.Or(Group(m.Source, m.Tenant), m.Backlog) }

// DelaySeconds is Delay as SQS takes it: rounded up to whole seconds.
func (m Message) DelaySeconds() int { return int((max(m.Delay, 0) + time.Second - 1) / time.Second) }

// messageBody is a message's JSON.
// It carries the delay, so that a worker can tell an intended delay from time spent in a congested queue.
type messageBody struct {
	Message
	DelaySeconds int `json:"delay,omitzero"`
}

// WakeUp is the message that has process look at the record.
func (r *Record) WakeUp() Message {
	message := WakeUpOf(r.Source, r.Key())
	message.Tenant = r.Tenant
	return message
}

// WakeUpOf is WakeUp for a record that has not been read.
func WakeUpOf(source, key string, lines ...string) Message {
	return Message{Format: messageFormat, Source: source, Key: key, Lines: lines}
}

// BacklogWakeUp is the message that makes a worker dispatch the backlog with that shard.
// Its key names no record, so a release without dispatchers drops the message.
func BacklogWakeUp(destination string, shard int) Message {
	return Message{Format: messageFormat, Key: "backlog", Backlog: destination, Shard: shard}
}

// DeadLetter is the dead-letter queue's message about a dead record.
func (r *Record) DeadLetter() Message {
	letter := r.WakeUp()
	letter.ID = r.ID
	letter.Attempt = r.Attempt
	letter.Reason = r.Reason
	return letter
}

// Announces reports whether m is the dead letter for r's latest attempt.
// The record may still be Running, because the dead letter is sent before the death is stored.
func (m Message) Announces(r *Record) bool {
	return m.Attempt > 0 && m.Attempt == r.Attempt && (r.State == Dead || r.State == Running)
}

// SQS refuses these two characters, and JSON leaves them unescaped.
var nonCharacters = strings.NewReplacer("\ufffe", `\ufffe`, "\uffff", `\uffff`)

// Encode gives the body of the queue message.
func (m Message) Encode() string {
	body, _ := json.Marshal(messageBody{m, m.DelaySeconds()}, jsontext.AllowInvalidUTF8(true)) // strings and numbers cannot fail
	return nonCharacters.Replace(string(body))
}

// DecodeMessage reads the body of a queue message.
func DecodeMessage(body string) (Message, error) {
	var m messageBody
	if json.Unmarshal([]byte(body), &m) != nil || m.Format < 1 || m.Key == "" {
		return Message{}, errors.New("not a Postern message; find what else sends to this queue")
	}
	if m.Format > messageFormat {
		return Message{}, fmt.Errorf("message format %d is from a later release; deploy that release again", m.Format)
	}
	m.Delay = time.Duration(m.DelaySeconds) * time.Second
	return m.Message, nil
}
