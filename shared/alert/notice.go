package alert

import (
	"context"
	"fmt"
	"strings"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/shared/admit"
	"postern/shared/config"
	"postern/shared/provider"
	"postern/shared/provider/field"
	"postern/shared/store/record"
)

// The types of notice.
const (
	destinationFailing   = "destination.failing"
	destinationRecovered = "destination.recovered"
	eventsDead           = "events.dead"
	conflictsOpen        = "conflicts.open"
	sourceRefusing       = "source.refusing"
	secretMissing        = "secret.missing"
	test                 = "alerts.test"
)

// notice is the body that a destination gets. Its names are a released interface.
type notice struct {
	Type string `json:"type"`
	Text string `json:"text"`
	// Key is the same for all notices about one cause in one stack.
	Key string `json:"key"`
	// Resolved means that the trouble under Key is over.
	Resolved bool      `json:"resolved"`
	Stack    string    `json:"stack"`
	At       time.Time `json:"at"`

	Destination string `json:"destination,omitempty"`
	Source      string `json:"source,omitempty"`
	Reason      string `json:"reason,omitempty"`
	Secret      string `json:"secret,omitempty"`
	// Waiting counts the events that wait for Destination. It is nil in a notice that is not about a destination's health.
	Waiting *int `json:"waiting,omitzero"`
	// Dead and Conflicts count all such events of Source.
	Dead      int `json:"dead,omitzero"`
	Conflicts int `json:"conflicts,omitzero"`
}

// Stack is what a notice says of the stack that sends it.
type Stack struct {
	Name string
	// IsLocal means that commands reach the stack with --local.
	IsLocal bool
}

// StackOf reads a stack's name from its table's, which CloudFormation makes of that name and the table's logical id.
func StackOf(table string, isLocal bool) Stack {
	name, _, _ := strings.Cut(table, "-EventTable-")
	return Stack{Name: name, IsLocal: isLocal}
}

// Outgoing is a finished notice. Its JSON is a stored format.
type Outgoing struct {
	ID   string `json:"id"`
	Type string `json:"type"`
	Body string `json:"body"`
}

// finish adds what every notice has. The cause is the key of the notice's incident.
func (s Stack) finish(n notice, cause string, now time.Time) Outgoing {
	n.Text = "[" + s.Name + "] " + n.Text
	n.Key = s.Name + "/" + cause
	n.Stack = s.Name
	n.At = now.UTC().Truncate(time.Millisecond)
	body, _ := json.Marshal(n, jsontext.AllowInvalidUTF8(true)) // strings, numbers and this time cannot fail
	return Outgoing{ID: "notice_" + field.SHA256(body)[:24], Type: n.Type, Body: string(body)}
}

// Send records the notice as an event, and queues it. Sending a notice again delivers nothing again.
func (o Outgoing) Send(ctx context.Context, admitter admit.Admitter, cfg *config.Config) error {
	e := provider.Event{ID: o.ID, Type: o.Type, Body: []byte(o.Body)}
	request := record.Payload{Headers: map[string]string{"content-type": "application/json"}}
	if _, err := admitter.Admit(ctx, cfg.Sources[config.AlertSource], e, request); err != nil {
		return fmt.Errorf("queue the notice %s: %w", o.Type, err)
	}
	return nil
}
