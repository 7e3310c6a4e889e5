package console

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"fmt"
	"html/template"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"time"

	"postern/shared/platform/text"
	"postern/shared/store/record"
)

// maxForm is the size limit of a posted form. It fits the largest body, percent-encoded.
const maxForm = 3*record.MaxBody + 1<<20

var (
	//go:embed assets
	assets embed.FS
	//go:embed views
	views embed.FS
)

// reply is a page, or where to go after a change.
type reply struct {
	title, section string
	// template names the file in views that renders view.
	template string
	view     any
	// refresh, if set, is how often the page's live parts are read again.
	refresh  time.Duration
	redirect string
	// state is the state of the event that the page shows, if it shows one.
	state record.State
	// status is 0 for 200.
	status int
}

type handler func(*http.Request) (reply, error)

// frame is what the layout around a view needs.
type frame struct {
	Title, Section, Label, Notice string
	// Warning is about the stack as a whole.
	Warning string
	Dev     bool
	Refresh int64
	View    any
	// Redrive, if set, is the redrive that has a banner.
	Redrive *redrive
}

func (c *Console) serve(h handler) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		var answer reply
		err := r.ParseForm()
		if err != nil {
			err = mistake{fmt.Errorf("the form cannot be read; a body can be 4 MiB at most: %w", err)}
		} else {
			answer, err = c.inTime(h, r)
		}
		did := c.takeNotice(r)
		if err != nil {
			answer = problem(r, err)
			did = ""
		} else if answer.redirect != "" {
			c.keepNotice(answer.redirect)
			http.Redirect(w, r, answer.redirect, http.StatusSeeOther)
			return
		}
		var page bytes.Buffer
		if err := c.render(&page, answer, notices[did].textFor(answer.state)); err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
			return
		}
		w.Header().Set("Content-Type", "text/html; charset=utf-8")
		w.WriteHeader(cmp.Or(answer.status, http.StatusOK))
		_, _ = page.WriteTo(w) // a failure means that the browser left
	})
}

// workingTime is how long a handler may go on with work that it can cut short, and still answer before the timeout.
func (c *Console) workingTime() time.Duration { return c.options.Timeout * 2 / 3 }

// inTime runs a handler, and gives up on it after the timeout.
// The handler has a goroutine to itself, because a change that has begun ignores its context.
func (c *Console) inTime(h handler, r *http.Request) (reply, error) {
	ctx, cancel := context.WithTimeout(r.Context(), c.options.Timeout)
	defer cancel()
	type result struct {
		reply
		err error
	}
	done := make(chan result, 1)
	go func() {
		// The server recovers only its own goroutines, and a bug in one page must not end a redrive.
		defer func() {
			if bug := recover(); bug != nil {
				done <- result{err: fmt.Errorf("the console has a bug: %v", bug)}
			}
		}()
		answer, err := h(r.WithContext(ctx))
		done <- result{answer, err}
	}()
	select {
	case got := <-done:
		return got.reply, got.err
	case <-ctx.Done():
		return reply{}, fmt.Errorf("wait %s for the page: %w", c.options.Timeout, ctx.Err())
	}
}

func (c *Console) render(page *bytes.Buffer, r reply, notice string) error {
	t, err := template.New("layout.html").Funcs(template.FuncMap{
		"link": c.link, "token": func() string { return c.token }, "ago": c.ago, "seconds": seconds, "cut": record.Cut, "plural": text.Plural,
		"code": code, "eventLink": c.eventLink, "deadLink": c.deadLink, "spell": spellTenant, "visible": visible,
	}).ParseFS(views, "views/layout.html", "views/"+r.template+".html")
	if err != nil {
		return err
	}
	return t.Execute(page, frame{
		Title: r.title, Section: r.section, Label: c.options.Label, Notice: notice,
		Dev: c.options.Refusals != nil, Refresh: r.refresh.Milliseconds(), View: r.view,
		Warning: c.currentWarning(), Redrive: c.noteworthyRedrive(r.view),
	})
}

// banners renders only the layout. A page fetches it to refresh its banners with no call to the stack.
func (c *Console) banners(*http.Request) (reply, error) {
	return reply{title: "Banners", template: "blank"}, nil
}

// link returns the path with a query of the token and the name-value pairs. It leaves out empty values.
func (c *Console) link(path string, pairs ...string) string {
	query := url.Values{"token": {c.token}}
	for pair := range slices.Chunk(pairs, 2) {
		if pair[1] != "" {
			query.Set(pair[0], pair[1])
		}
	}
	return path + "?" + query.Encode()
}

func (c *Console) ago(t time.Time) string {
	d := c.operator().Now().Sub(t)
	if d < 0 {
		return "in " + span(-d)
	}
	return span(d) + " ago"
}

func span(d time.Duration) string {
	switch {
	case d < time.Minute:
		return fmt.Sprintf("%.0f s", d.Seconds())
	case d < 2*time.Hour:
		return fmt.Sprintf("%.0f min", d.Minutes())
	case d < 48*time.Hour:
		return fmt.Sprintf("%.0f h", d.Hours())
	}
	return fmt.Sprintf("%.0f days", d.Hours()/24)
}

func seconds(s float64) string {
	if s < 1 {
		return fmt.Sprintf("%.0f ms", s*1000)
	} else if s < 10 {
		return fmt.Sprintf("%.1f s", s)
	}
	return span(time.Duration(s * float64(time.Second)))
}

var inBackticks = regexp.MustCompile("`([^`]*)`")

// code escapes a message for HTML, and wraps text between backticks in <code>.
func code(message string) template.HTML {
	markup := inBackticks.ReplaceAllString(template.HTMLEscapeString(message), "<code>$1</code>")
	return template.HTML(markup) //nolint:gosec // the message is escaped
}
