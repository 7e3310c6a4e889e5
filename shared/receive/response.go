package receive

import (
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"

	"postern/shared/admit"
	"postern/shared/provider"
	"postern/shared/store/record"
)

// Response is the answer, in the form that API Gateway takes from a function.
type Response struct {
	Status  int               `json:"statusCode"`
	Headers map[string]string `json:"headers"`
	Body    string            `json:"body"`
}

// answer is the body of every response but a provider's fixed reply.
type answer struct {
	Error      string   `json:"error,omitempty"`
	ID         string   `json:"id,omitempty"`
	Status     string   `json:"status,omitempty"`
	ReceivedAt string   `json:"received_at,omitempty"`
	KeptAs     string   `json:"kept_as,omitempty"`
	Message    string   `json:"message,omitempty"`
	Events     []answer `json:"events,omitempty"`
}

var conflictMessages = map[record.ConflictKind]string{
	record.OtherContent:    "an event with this id and other content was received before; give each event an id of its own",
	record.SignatureReused: "this signature came before with another id; send the event under its first id",
}

func (o outcome) response() Response {
	if o.err != nil {
		return o.failure()
	}
	for _, a := range o.admissions {
		isAcknowledged := a.KeptAs != "" && o.verified.Acknowledge
		if a.Conflict != "" && !isAcknowledged {
			return answer{Error: string(a.Conflict), ID: a.ID, KeptAs: a.KeptAs, Message: conflictMessages[a.Conflict]}.with(http.StatusConflict)
		}
	}
	response := o.success()
	if len(o.admissions) > 0 && !slices.ContainsFunc(o.admissions, func(a admit.Result) bool { return !a.Duplicate }) {
		response.Headers["Idempotent-Replayed"] = "true"
	}
	return response
}

// success depends only on what is stored, so a duplicate gets the first answer byte for byte.
func (o outcome) success() Response {
	if reply := o.verified.Reply; reply != nil {
		return fixedResponse(reply)
	}
	batch := answer{Status: "accepted"}
	for _, a := range o.admissions {
		batch.Events = append(batch.Events, answer{ID: a.ID, Status: "accepted", ReceivedAt: a.ReceivedAt.Format("2006-01-02T15:04:05.000Z")})
	}
	if len(batch.Events) == 1 {
		return batch.Events[0].with(http.StatusOK)
	}
	return batch.with(http.StatusOK)
}

func (o outcome) failure() Response {
	if _, refused := errors.AsType[provider.Refusal](o.err); refused {
		if reply := o.source.Provider.RefusalAnswer(); reply != nil {
			return fixedResponse(reply)
		}
		return answer{Error: "unauthorized"}.with(http.StatusUnauthorized)
	}
	rejected, ok := errors.AsType[rejection](o.err)
	if !ok {
		response := answer{Error: "unavailable"}.with(http.StatusServiceUnavailable)
		response.Headers["Retry-After"] = "10"
		return response
	}
	response := answer{Error: rejected.code}.with(rejected.status)
	switch rejected {
	case errMethod:
		response.Headers["Allow"] = strings.Join(o.source.Provider.Methods(), ", ")
	case errKeyLater:
		response.Headers["Retry-After"] = "10"
	}
	return response
}

func (a answer) with(status int) Response {
	body, _ := json.Marshal(a, jsontext.AllowInvalidUTF8(true), jsontext.EscapeForHTML(true), jsontext.EscapeForJS(true)) // strings cannot fail
	return respond(status, "application/json", string(body))
}

func fixedResponse(reply *provider.Answer) Response {
	response := respond(reply.Status, reply.ContentType, reply.Body)
	maps.Copy(response.Headers, reply.Headers)
	return response
}

func respond(status int, contentType, body string) Response {
	return Response{Status: status, Body: body, Headers: map[string]string{"Content-Type": contentType, "X-Content-Type-Options": "nosniff"}}
}
