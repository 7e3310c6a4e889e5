package sim

import (
	"fmt"

	"github.com/tidwall/gjson"
)

// The storm's chat destination is behind a filter and a transform. This file says in Go what their jq must do.

func (h *webhook) number() int64 { return gjson.GetBytes(h.body, "n").Int() }

// failsInJQ reports whether the filter or the transform fails on the event.
func (h *webhook) failsInJQ() bool { return h.number() == 13 || h.number() == 6 }

// suitsChat reports whether the event may not be done while chat lacks it.
func (h *webhook) suitsChat() bool { return h.number()%3 == 0 || h.failsInJQ() }

func (w *world) checkChat(r *row, body []byte) {
	if !r.suitsChat() || r.failsInJQ() {
		w.violate("%s reached chat, against its filter or transform", r.id)
	}
	if string(body) != fmt.Sprintf(`{"n":%d}`, r.number()) {
		w.violate("%s reached chat as %.60q", r.id, body)
	}
}
