package console

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"postern/infra/postern/operator"
	"postern/infra/postern/sender"
	"postern/shared/provider"
	"postern/shared/store"
	"postern/shared/store/record"
	"postern/shared/tenant"
)

var headerLine = regexp.MustCompile(`^([\w!#$%&'*+.^|~-]+):\s*(\PC*)$`)

type sendView struct {
	display
	Sources                    []string
	Source, Provider           string
	ContentType, Headers, Body string
	// AsksForTenant means that the form must give a tenant and its secret, since the console cannot read that secret.
	AsksForTenant bool
	Tenant        string
	// Problem says why the form could not be sent.
	Problem string
	// Answer is the gateway's response to a test event that has no page to go to.
	Answer *sender.Reply
}

func (c *Console) sendPage(r *http.Request) (sender.Sender, sendView, error) {
	o := c.operator()
	v := sendView{display: displayFor(r)}
	v.Sources = slices.DeleteFunc(o.Config.SourceNames(), func(name string) bool { return !o.Config.Sources[name].Listens() })
	if len(v.Sources) == 0 {
		return sender.Sender{}, v, mistake{fmt.Errorf("no source in %s takes webhooks", o.Config.Path)}
	}
	v.Source = cmp.Or(r.FormValue("source"), v.Sources[0])
	from, err := o.Sender(r.Context(), c.options.HooksURL, v.Source)
	if err != nil {
		return from, v, mistake{err}
	}
	v.Provider = from.Source.Provider.Name
	v.AsksForTenant = from.Source.HasTenantSecrets()
	if v.AsksForTenant {
		v.Tenant = strings.TrimSpace(r.FormValue("tenant"))
		from.Tenant = v.Tenant
		from.Secret = strings.TrimSpace(r.PostFormValue("secret"))
	}
	return from, v, nil
}

func (c *Console) sendForm(r *http.Request) (reply, error) {
	from, v, err := c.sendPage(r)
	if err != nil {
		return reply{}, err
	}
	page := reply{title: "Send a test event", section: "send", template: "send"}
	if sent, ok := c.drafts.Get(r.FormValue("draft")); ok {
		v.fillFrom(sent.form)
		v.Problem = sent.problem
		v.Answer = sent.answer
	} else {
		v.fillWith(sender.Sample(from.Source.Provider, c.operator().Now()))
	}
	if v.Problem != "" {
		page.status = http.StatusBadRequest
	}
	page.view = v
	return page, nil
}

func (v *sendView) fillWith(sample provider.Request) {
	v.Body = operator.Format(sample.Body)
	if !strings.HasPrefix(v.Body, "{") && !strings.HasPrefix(v.Body, "[") {
		v.Body = string(sample.Body)
	}
	v.ContentType = sample.Headers["content-type"]
	for _, name := range slices.Sorted(maps.Keys(sample.Headers)) {
		if name != "content-type" {
			v.Headers += name + ": " + sample.Headers[name] + "\n"
		}
	}
}

func (v *sendView) fillFrom(form url.Values) {
	// A browser sends each line end as CRLF.
	v.Body = strings.ReplaceAll(form.Get("body"), "\r\n", "\n")
	v.Headers = form.Get("headers")
	v.ContentType = strings.TrimSpace(form.Get("content_type"))
	v.Tenant = strings.TrimSpace(form.Get("tenant"))
}

func (c *Console) send(r *http.Request) (reply, error) {
	from, v, err := c.sendPage(r)
	if err != nil {
		return reply{}, err
	}
	backToForm := func(outcome draft) reply {
		outcome.form = maps.Clone(r.PostForm)
		outcome.form.Del("secret")
		return reply{redirect: c.link("/send", "source", v.Source, "draft", c.keepDraft(outcome))}
	}
	v.fillFrom(r.PostForm)
	now := c.operator().Now()
	request, err := v.edit(sender.Sample(from.Source.Provider, now), r.PostForm.Has("headers"))
	if err == nil && v.AsksForTenant {
		err = c.checkTenant(from)
	}
	if err == nil {
		request, err = from.Spoil(sender.Flaw(r.FormValue("flaw")), request, now)
	}
	if err != nil {
		return backToForm(draft{problem: err.Error()}), nil //nolint:nilerr // the form shows the mistake
	}
	answer, err := sender.Post(r.Context(), request)
	if err != nil {
		return reply{}, err
	}
	events, _ := from.Events(request, now) // the answer tells of a request that does not verify
	isStored := answer.Status/100 == 2 || answer.Status == http.StatusConflict
	if len(events) != 1 || !isStored {
		return backToForm(draft{answer: &answer}), nil
	}
	link, err := c.linkToSent(r.Context(), operator.Name{Source: v.Source, Tenant: from.Tenant, ID: events[0].ID}, events[0].Body, answer)
	if link == "" {
		return backToForm(draft{answer: &answer}), err
	}
	return reply{redirect: link}, nil
}

// checkTenant refuses a name or a secret that no tenant can have. The name becomes part of a URL.
func (c *Console) checkTenant(from sender.Sender) error {
	if from.Tenant == "" || from.Secret == "" {
		return errors.New("each tenant of this source has its own secret, so fill in the tenant and its secret")
	}
	return tenant.Call{Action: tenant.Set, Source: from.Source.Name, Tenant: from.Tenant, Secret: from.Secret}.Check(c.operator().Config)
}

// edit puts the form's fields in the sample.
func (v sendView) edit(sample provider.Request, replaceHeaders bool) (provider.Request, error) {
	if replaceHeaders {
		clear(sample.Headers)
	}
	request := sender.WithBody(sample, []byte(v.Body))
	if v.ContentType != "" {
		request.Headers["content-type"] = v.ContentType
	}
	for line := range strings.Lines(v.Headers) {
		line = strings.TrimSpace(line)
		if line == "" {
			continue
		}
		parts := headerLine.FindStringSubmatch(line)
		if parts == nil {
			return request, fmt.Errorf("%q is not a header; write each as `name: value`", record.Cut(line, 80))
		}
		request.Headers[strings.ToLower(parts[1])] = parts[2]
	}
	return request, nil
}

// linkToSent returns a link to the record that holds a sent event, or "" if no such record is found.
// It compares stored bodies, because the status does not tell: some providers get a 200 for a conflict.
func (c *Console) linkToSent(ctx context.Context, name operator.Name, body []byte, answer sender.Reply) (string, error) {
	o := c.operator()
	first, err := o.Get(ctx, name)
	if errors.Is(err, store.ErrNotFound) {
		// The gateway may have made up a unique id for the request, which the console cannot know.
		return "", nil
	}
	if err != nil {
		return "", err
	}
	conflicts, err := o.Conflicts(ctx, first)
	if err != nil {
		return "", err
	}
	holds := func(r *record.Record) bool {
		payload, err := o.Records.Payload(ctx, r)
		return err == nil && bytes.Equal(payload.Body, body)
	}
	if i := slices.IndexFunc(conflicts, holds); i >= 0 {
		return c.eventLink("/event", operator.NameOf(conflicts[i]), "did", "conflict"), nil
	}
	switch {
	case answer.Duplicate:
		return c.eventLink("/event", name, "did", "duplicate"), nil
	case holds(first):
		return c.eventLink("/event", name, "did", "sent"), nil
	}
	return "", nil
}
