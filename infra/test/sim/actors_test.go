package sim

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"time"

	"postern/infra/postern/operator"
	"postern/shared/config"
	"postern/shared/delivery"
	"postern/shared/event"
	"postern/shared/provider"
	"postern/shared/provider/sign"
	"postern/shared/receive"
	"postern/shared/store/record"
)

// nature is how an event fares at its destinations, faults aside.
type nature int

const (
	sound nature = iota
	flaky
	refused
	// poison kills the process that delivers it to the shop.
	poison
)

// webhook is one event as its provider knows it.
type webhook struct {
	source, id, eventType string
	body                  []byte
	nature                nature
	// retry is how long the provider waits before another try; zero means that it makes none.
	retry time.Duration
	tries int
	// contradicted means that the provider's API says otherwise.
	contradicted bool
	tenant       string
	// customer is set if the tenant has its own secret.
	customer *customer
	// lookalikes are other customers' events with the same body.
	lookalikes []*webhook
	change
	history
}

type request struct {
	*webhook
	provider.Request
	forged bool
	// secret is set if a customer signed the request with a secret of its own.
	secret *tenantSecret
}

func (w *world) newWebhook(source, id, eventType string, fillerSize int) *webhook {
	filler := make([]byte, fillerSize)
	for i := range filler {
		filler[i] = byte(w.rng.Uint32())
	}
	h := &webhook{source: source, id: id, eventType: eventType, tries: 4}
	h.body = fmt.Appendf(nil, `{"n":%d,"id":%q,"type":%q,"filler":"%x"}`, len(w.webhooks), id, eventType, filler)
	w.webhooks = append(w.webhooks, h)
	return h
}

func (w *world) sign(h *webhook, body []byte, key string) provider.Request {
	p := w.config.Sources[h.source].Provider
	signed, err := sign.Request(p, sign.AsBatch(p.Scheme(), provider.Request{Method: http.MethodPost, Body: body}), key, h.id, time.Now())
	if err != nil {
		panic(err)
	}
	if h.customer != nil {
		signed.Path = "/" + h.tenant
	}
	return signed
}

// send plays the provider, and the attackers who capture or forge its requests.
func (w *world) send(h *webhook, batchMates ...*webhook) {
	if h.firstSent.IsZero() {
		h.firstSent = time.Now()
	}
	body := h.body
	for _, mate := range batchMates {
		body = slices.Concat(body, []byte(","), mate.body)
	}
	honest := w.honestRequest(h, body)
	signed := honest.Request
	w.post(honest, func(status int) {
		for _, mate := range batchMates {
			w.answered(&request{webhook: mate}, status)
		}
		if h.tries--; (status/100 != 2 || w.fault("lost answer", 3)) && h.retry > 0 && h.tries > 0 {
			// A batch's retry is regrouped.
			for _, item := range append(batchMates, h) {
				w.after(w.upTo(h.retry), func() { w.send(item) })
			}
		}
		// Under a signed timestamp each retry has its own signature, and the guard knows only those that reached it.
		if h.source == "refunds" && status/100 == 2 {
			w.capture(h, signed)
		}
	})
	if h.source == "orders" {
		w.capture(h, signed)
	}
	if w.fault("forgery", 2) {
		w.post(&request{webhook: h, Request: w.sign(h, body, "a guess"), forged: true}, func(int) {})
	}
	if h.customer != nil && w.chance(0.2) {
		w.intrude(h)
	}
}

func (w *world) honestRequest(h *webhook, body []byte) *request {
	if h.customer != nil {
		return w.signAsCustomer(h, h.customer.latestSecret())
	}
	return &request{webhook: h, Request: w.sign(h, body, secret)}
}

// capture may send a request again under another id, which its signature does not cover.
func (w *world) capture(h *webhook, signed provider.Request) {
	if w.fault("captured request", 4) {
		h.contested, signed.Headers = true, maps.Clone(signed.Headers)
		signed.Headers["x-id"] = fmt.Sprint("captured-", w.steps)
		w.after(w.upTo([]time.Duration{time.Second, 12 * time.Minute}[w.rng.IntN(2)]), func() {
			w.post(&request{webhook: h, Request: signed}, func(int) {})
		})
	}
}

func (w *world) post(r *request, answered func(status int)) {
	var response receive.Response
	var warm *receiveInstance
	if r.customer != nil {
		warm = w.receiveInstance()
	}
	w.invoke(receiveTimeout, func(ctx context.Context, in *invocation) {
		a := access{invocation: in, w: w, request: r}
		receiver := receive.Receiver{
			Admitter: a.admitter(),
			Config:   w.config, Secrets: fixedSecrets{}, Witness: a.witness(), Log: quiet,
		}
		if warm != nil {
			warm.access = a
			receiver.Tenants = warm.tenants
		}
		w.tamperWith(&receiver, a)
		response = receiver.Receive(ctx, receive.Request{Request: r.Request, Source: r.source})
	}, func(returned bool) {
		status := http.StatusInternalServerError
		if returned {
			status = response.Status
		}
		if returned && warm != nil {
			w.idleReceivers = append(w.idleReceivers, warm)
		}
		w.answered(r, status)
		answered(status)
	})
}

// destination plays the team's service.
func (a access) destination(name string) delivery.Send {
	return func(ctx context.Context, e event.Event) (string, error) {
		key := keyOf(e)
		ctx, cancel := context.WithTimeout(ctx, config.MaxTimeout)
		defer cancel()
		deadline, _ := ctx.Deadline()
		return "", a.call(ctx, call{name: "deliver to " + name, key: key, script: func(reply func(error)) {
			w := a.w
			d := w.beginDelivery(a.invocation, name, key, e)
			if d == nil {
				reply(errFault)
				return
			}
			answer := w.respond(d)
			d.overruns = answer.overruns
			if left := time.Until(deadline); answer.took >= left && !answer.overruns {
				// A millisecond late, so that the caller's context has surely ended.
				answer.took = left + time.Millisecond
				answer.err = context.DeadlineExceeded
			}
			w.after(answer.took, func() {
				if d.nature == poison && name == "shop" {
					a.finish(false)
				}
				// A handler ends with its process, while a service goes on.
				w.endDelivery(d, answer.accepts && (!d.overruns || !a.ended.Load()), answer.err)
				reply(answer.err)
			})
		}})
	}
}

const maxRetryAfter = 90 * time.Second

// response is what a destination does with a delivery.
type response struct {
	took time.Duration
	// accepts means that the destination acts on the event, even if its answer is lost.
	accepts bool
	err     error
	// overruns means that the handler takes its time whatever the timeout.
	overruns bool
}

func tooManyRequests(retryAfter time.Duration) error {
	return &record.Failure{Summary: "HTTP 429", Overload: record.TooManyRequests, RetryAfter: retryAfter}
}

func (w *world) respond(d *serviceCall) response {
	if w.behave != nil {
		return w.behave(d)
	}
	took := w.upTo(200 * time.Millisecond)
	switch {
	case time.Now().Before(w.down[d.to]):
		return response{took: took, err: errFault}
	case d.nature == poison, d.nature == flaky && d.attempt < 6 && w.chance(0.7):
		return response{took: took, err: &record.Failure{Summary: "busy", RetryAfter: w.upTo(maxRetryAfter)}}
	case d.nature == refused && w.chance(0.7):
		return response{took: took, err: event.Permanent(errors.New("refused"))}
	case time.Now().Before(w.slowUntil[d.to]):
		return response{took: 3*time.Second + w.upTo(30*time.Second), accepts: true}
	case w.fault("slow destination", 2):
		return response{took: w.upTo(time.Minute), accepts: true}
	case w.fault("429", 2):
		return response{took: took, err: tooManyRequests(w.upTo(maxRetryAfter) * time.Duration(w.rng.IntN(2)))}
	case w.fault("handler that ignores its timeout", 0.5):
		return response{took: w.upTo(3 * time.Minute), accepts: true, overruns: true}
	case w.fault("destination's answer lost", 2):
		return response{took: took, accepts: true, err: errFault}
	}
	return response{took: took, accepts: true}
}

// meddle plays an operator who acts on any record at any moment.
func (w *world) meddle() {
	if len(w.rows) == 0 {
		return
	}
	if w.chance(0.2) {
		letters, _ := w.dead.Receive(context.Background(), time.Minute, 0)
		for _, m := range letters {
			w.faults["redrive from the AWS console"]++
			w.work.Add(m.Body, 0)
			_ = w.dead.Delete(context.Background(), m.ReceiptHandle)
		}
		return
	}
	r := w.rows[w.rng.IntN(len(w.rows))]
	action := []operator.Action{operator.Replay, operator.Discard, operator.Redrive, operator.Retry}[w.rng.IntN(4)]
	if i := slices.IndexFunc(w.rows, func(r *row) bool { return r.record.State == record.Dead }); i >= 0 && action == operator.Redrive {
		r = w.rows[i]
	}
	key := r.item.Key
	change := operator.Bulk{Action: action}
	if action == operator.Replay && w.chance(0.5) {
		change.To = []string{"shop", "books", "chat"}[w.rng.IntN(3)]
		change.Again = w.chance(0.5)
		w.faults["replay to one destination"]++
		w.byKey[key].asked["replay to one"] = true
		w.byKey[key].asked["replay to "+change.To] = change.Again || w.byKey[key].asked["replay to "+change.To]
	} else {
		w.byKey[key].asked[string(action)] = true
	}
	w.operate(func(ctx context.Context, o *operator.Operator) error {
		_, _ = o.ApplyOne(ctx, change, operator.Selected{Key: key})
		return nil
	}, func() {})
}

// operate runs an operator's command, again and again until it succeeds.
func (w *world) operate(command func(context.Context, *operator.Operator) error, then func()) {
	w.retryInvocation(func(ctx context.Context, a *access) error {
		return command(ctx, &operator.Operator{Config: w.config, Records: a.store(), Queue: queue{a, &w.work}, Now: a.clock})
	}, then)
}

// retryInvocation runs the work in one invocation after another, until it succeeds.
func (w *world) retryInvocation(work func(context.Context, *access) error, then func()) {
	var err error
	w.invoke(time.Minute, func(ctx context.Context, in *invocation) {
		err = work(ctx, &access{invocation: in, w: w})
	}, func(returned bool) {
		if !returned || err != nil {
			w.after(10*time.Second, func() { w.retryInvocation(work, then) })
		} else {
			then()
		}
	})
}

// pause holds a destination for a while, from when the command has succeeded.
func (w *world) pause(name string, length time.Duration) {
	w.operate(func(ctx context.Context, o *operator.Operator) error { return o.Pause(ctx, name, "") }, func() {
		w.after(length, func() {
			w.operate(func(ctx context.Context, o *operator.Operator) error {
				_, err := o.Resume(ctx, name, "")
				return err
			}, func() {})
		})
	})
}
