package console

import (
	"crypto/rand"
	"net/url"

	"postern/infra/postern/sender"
)

// maxDrafts bounds the memory of drafts, each of which may hold a whole body.
const maxDrafts = 8

// draft is a posted form that its page shows again, with what came of it.
// A post always redirects, since a browser cannot go back to a post's answer. The redirect's address names the draft.
type draft struct {
	form url.Values
	// problem says why nothing was changed or sent.
	problem string
	// answer is the gateway's response to a test event.
	answer *sender.Reply
}

// keepDraft returns the value of the "draft" parameter under which a page finds the draft.
func (c *Console) keepDraft(d draft) string {
	id := rand.Text()
	c.drafts.Add(id, d)
	return id
}
