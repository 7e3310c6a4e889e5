package config_test

import (
	"encoding/json"
	"os"
	"path/filepath"
	"testing"

	"postern/shared/config"
	"postern/shared/provider/preset"
	"postern/shared/store/record"
)

// storedEvent is an event as it is recorded, so a batch's item stands alone unless the preset keeps the envelope.
type storedEvent struct {
	Headers map[string]string
	// The body is one of these.
	JSON json.RawMessage
	Form string
	Want position
}

func storedEvents(t *testing.T, name string) []storedEvent {
	t.Helper()
	content, err := os.ReadFile(filepath.Join("testdata", "order", name+".json"))
	if err != nil {
		t.Fatalf("a preset with a default order needs a case: %v", err)
	}
	var events []storedEvent
	if err := json.Unmarshal(content, &events); err != nil || len(events) == 0 {
		t.Fatalf("%d cases, %v", len(events), err)
	}
	return events
}

func TestPresetsDefaultOrder(t *testing.T) {
	for _, name := range preset.Names() {
		p, err := preset.Load(name)
		if err != nil {
			t.Fatal(err)
		}
		if len(p.Order.Objects) == 0 {
			continue
		}
		t.Run(name, func(t *testing.T) {
			source := name
			if name == "mollie-classic" {
				source += ", confirm: true"
			}
			if pin := p.About.PinSetting(); pin != "" {
				source += ", " + pin
			}
			c := parseOrdered(t, source, "order: true")
			for _, e := range storedEvents(t, name) {
				request := record.Payload{Headers: e.Headers, Body: append(e.JSON, e.Form...)}
				eventType := c.Sources["a"].Provider.StoredEvent(config.StoredRequest(request)).Type
				if got := positionOf(t, c, eventType, request); got != e.Want {
					t.Errorf("%s: got %+v, want %+v", eventType, got, e.Want)
				}
			}
		})
	}
}
