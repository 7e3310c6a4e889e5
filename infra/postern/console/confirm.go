package console

import (
	"crypto/rand"
	"net/http"
	"slices"

	"postern/infra/postern/operator"
)

// maxSelections bounds the memory of confirmations that nobody answered.
const maxSelections = 8

// selection is the events that a confirmation showed, as it showed them. A redrive takes these and no others.
type selection struct {
	id     string
	deploy string
	filter deadFilter
	events []operator.Selected
	// recipients names the destinations that the events will go to.
	recipients []string
}

type confirmView struct {
	deadEvents
	Selection string
	Held      []operator.DestinationStatus
}

func (c *Console) confirmRedrive(r *http.Request) (reply, error) {
	deploy := c.deploy()
	dead, err := c.readDead(r.Context(), deadFilterIn(r))
	if err != nil {
		return reply{}, err
	}
	shown := selection{id: rand.Text(), deploy: deploy, filter: dead.Filter, events: dead.events, recipients: dead.Recipients.Names()}
	held, err := c.operator().Held(r.Context(), shown.recipients)
	if err != nil {
		return reply{}, err
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	c.selections = append(c.selections, shown)
	if len(c.selections) > maxSelections {
		c.selections = slices.Delete(c.selections, 0, 1)
	}
	return reply{title: "Redrive", section: "dead", template: "confirm", view: confirmView{dead, shown.id, held}}, nil
}
