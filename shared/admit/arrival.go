package admit

import (
	"cmp"
	"crypto/rand"
	"net/http"
	"strings"
	"sync"
	"time"

	"postern/shared/config"
	"postern/shared/provider"
	"postern/shared/store"
	"postern/shared/store/record"
)

// arrival is an event on its way to a record.
type arrival struct {
	provider.Event
	source  *config.Source
	payload record.Payload
	layer   int
	// claimed is the id that the request gives.
	claimed store.EventID
	// first is the id with which the request's signed bytes first came. Only a guard can make it differ from claimed.
	first store.EventID
	// fingerprint hashes the content on its first call, since most events are never compared.
	fingerprint func() string
}

func newArrival(source *config.Source, e provider.Event, request record.Payload, layer int) arrival {
	request.Body = e.Body
	if e.NeedsMethod() {
		request.Method = cmp.Or(request.Method, http.MethodPost)
	}
	claimed := store.EventID{ID: record.StoredID(e.ID), Suffix: e.IDSuffix(config.StoredRequest(request))}
	if e.CanRecur && claimed.Suffix == "" {
		// Nothing tells a retry from a second event. In doubt Postern delivers, so the id is made unique.
		claimed.Suffix = strings.ToLower(rand.Text()[:16])
	}
	return arrival{
		Event: e, source: source, payload: request, layer: layer, claimed: claimed, first: claimed,
		fingerprint: sync.OnceValue(func() string { return e.Fingerprint(config.StoredRequest(request)) }),
	}
}

func (in arrival) newRecord(id string, now time.Time) *record.Record {
	r := record.New(in.source.Name, id, in.Type, now)
	r.Layer = in.layer
	r.KeepTrace(in.payload)
	if in.source.DropsBodies() {
		r.Fingerprint = record.Fingerprint{Content: in.fingerprint(), IDSuffix: in.claimed.Suffix}
	}
	return r
}
