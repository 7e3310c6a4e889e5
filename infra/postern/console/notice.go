package console

import (
	"net/http"
	"net/url"
	"slices"

	"postern/shared/store/record"
)

// notice is a message about the change that led to a page.
type notice struct {
	text string
	// while, if set, holds the states of the page's event in which the text is still true.
	while []record.State
}

var whileWaiting = []record.State{record.Pending, record.Running}

// notices holds each notice by the value of a redirect's "did" parameter.
// The texts are fixed, so that a crafted link cannot make the console show a message of its choice.
var notices = map[string]notice{
	"pause":     {text: "Paused. It takes effect within 10 seconds."},
	"resume":    {text: "Resumed. Held events start within a minute. An event that waits for a retry keeps its time."},
	"busy":      {text: "Nothing was started, because this redrive was under way. Only one runs at a time."},
	"recount":   {text: "Nothing was started. This is what is dead now."},
	"deployed":  {text: "Nothing was started, because the configuration has changed. This is what a redrive would do now."},
	"queued":    {text: "Queued for delivery.", while: whileWaiting},
	"held":      {text: "The change is stored, but a destination holds the event for now.", while: whileWaiting},
	"nothing":   {text: "The change is stored, but it starts no delivery."},
	"discard":   {text: "Discarded.", while: []record.State{record.Discarded}},
	"sent":      {text: "Sent and accepted.", while: []record.State{record.Pending, record.Running, record.Done, record.Ignored}},
	"duplicate": {text: "Sent, and recognised as a duplicate of this event."},
	"conflict": {
		text:  "Sent, and kept as a conflict: an earlier event has this id and other content. It is not delivered.",
		while: []record.State{record.Conflict},
	},
}

// textFor is empty if the event has moved on before its page could load.
func (n notice) textFor(state record.State) string {
	if n.while != nil && !slices.Contains(n.while, state) {
		return ""
	}
	return n.text
}

// keepNotice saves the notice that a redirect's address names.
// The page shows the notice only once, so that a reload or Back does not report the change again.
func (c *Console) keepNotice(address string) {
	target, err := url.Parse(address)
	if err == nil && target.Query().Has("did") {
		c.unseen.Store(target.RequestURI(), target.Query().Get("did"))
	}
}

// takeNotice gives the name of the notice that was kept for a request, if any.
func (c *Console) takeNotice(r *http.Request) string {
	kept, _ := c.unseen.LoadAndDelete(r.URL.RequestURI())
	did, _ := kept.(string)
	return did
}
