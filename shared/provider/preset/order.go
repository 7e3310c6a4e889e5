package preset

import (
	"fmt"
	"strings"
	"time"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// Order is what `order: true` means for a provider.
type Order struct {
	// Objects says how events name their object. The first entry that fits an event applies.
	Objects []Object `yaml:"objects"`
	// First and Last are patterns of event types. Among events with an equal By, those types go first or last.
	First strictyaml.List[string] `yaml:"first"`
	Last  strictyaml.List[string] `yaml:"last"`
	// Wait is how long an event with a By waits for earlier events to arrive.
	// It is set where the provider sends an object's events concurrently.
	Wait strictyaml.Duration `yaml:"wait"`
}

// Object is a rule for finding an event's object. It fits an event that has one of Types and the first field of Key.
type Object struct {
	// Types are patterns. None means every type.
	Types strictyaml.List[string] `yaml:"types"`
	Key   field.List              `yaml:"key"`
	// By is the event's time or version, if the provider sends one.
	By field.Field `yaml:"by"`
	// Born is the object's time of creation, in the same unit as By.
	// It is set where a new object can reuse the Key of a deleted object.
	Born field.Field `yaml:"born"`
}

// summary describes the most general of the Objects, and says how many there are. It is empty if there are none.
func (o Order) summary() string {
	if len(o.Objects) == 0 {
		return ""
	}
	shown := o.Objects[0]
	if last := o.Objects[len(o.Objects)-1]; len(last.Types) == 0 {
		shown = last
	}
	text := shown.String()
	if len(o.Objects) > 1 {
		text += fmt.Sprintf("; 1 of %d rules", len(o.Objects))
	}
	if o.Wait > 0 {
		text += fmt.Sprintf("; waits %s", time.Duration(o.Wait))
	}
	return text
}

func (o Object) String() string {
	key := make([]string, len(o.Key))
	for i, f := range o.Key {
		key[i] = f.String()
	}
	text := strings.Join(key, " + ")
	if o.By.IsSet() {
		text += " by " + o.By.String()
	}
	if len(o.Types) > 0 {
		text += " for " + strings.Join(o.Types, ", ")
	}
	return text
}
