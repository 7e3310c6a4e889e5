package record

import (
	"slices"
	"time"

	"github.com/go-json-experiment/json"
	"github.com/go-json-experiment/json/jsontext"
)

// EncodeDoc gives the JSON that is stored of a record, beside its attributes.
func (r *Record) EncodeDoc() (string, error) {
	stored := r.Clone()
	for i, entry := range stored.Log {
		stored.Log[i].Destination = entry.Subject()
	}
	// DynamoDB bills each write by the item's size, so a lease end that equals the record's Due is left out.
	// DecodeDoc puts it back.
	for i, d := range stored.Outstanding.Deliveries {
		if d.Running != 0 && d.Due.Equal(r.Due) {
			stored.Outstanding.Deliveries[i].Due = time.Time{}
		}
	}
	doc, err := json.Marshal(&stored, jsontext.AllowInvalidUTF8(true))
	return string(doc), err
}

// DecodeDoc reads what EncodeDoc of any release wrote.
func (r *Record) DecodeDoc(doc string) error {
	if err := json.Unmarshal([]byte(doc), r, jsontext.AllowInvalidUTF8(true)); err != nil {
		return err
	}
	for i, entry := range r.Log {
		switch entry.Destination {
		case confirmSubject:
			r.Log[i].Step = ConfirmStep
			r.Log[i].Destination = ""
		case "":
			r.Log[i].Step = RouteStep
		}
	}
	r.migrateLease()
	for i, d := range r.Outstanding.Deliveries {
		if d.Running != 0 && d.Due.IsZero() {
			r.Outstanding.Deliveries[i].Due = r.Due
		}
	}
	r.Outstanding.markDeliveriesAlone()
	return nil
}

// deliveryFields is Delivery without its JSON methods.
type deliveryFields Delivery

// storedDelivery is a Delivery's JSON. It spells Waits as the two flags that every release reads.
type storedDelivery struct {
	Fields    deliveryFields `json:",embed"`
	InBacklog bool           `json:"ticket,omitzero"`
	InLine    bool           `json:"behind,omitzero"`
	// Earlier releases wrote these two. They are dropped, since they would be out of date after a rollback.
	Probe       bool `json:"probe,omitzero"`
	Interrupted bool `json:"interrupted,omitzero"`
}

// MarshalJSONTo implements json.MarshalerTo.
func (d Delivery) MarshalJSONTo(encoder *jsontext.Encoder) error {
	return json.MarshalEncode(encoder, storedDelivery{Fields: deliveryFields(d), InBacklog: d.Waits == InBacklog, InLine: d.Waits == InLine})
}

// UnmarshalJSONFrom implements json.UnmarshalerFrom.
func (d *Delivery) UnmarshalJSONFrom(decoder *jsontext.Decoder) error {
	var stored storedDelivery
	err := json.UnmarshalDecode(decoder, &stored)
	*d = Delivery(stored.Fields)
	switch {
	case stored.InBacklog:
		d.Waits = InBacklog
	case stored.InLine:
		d.Waits = InLine
	}
	return err
}

// migrateLease reads a record of the first release, in which the whole
// record was leased and only the log said which deliveries were running.
func (r *Record) migrateLease() {
	deliveries := r.Outstanding.Deliveries
	if r.State != Running || slices.ContainsFunc(deliveries, func(d Delivery) bool { return d.Running != 0 }) {
		return
	}
	for _, entry := range r.Log {
		d := r.delivery(entry.Destination)
		if d == nil || !d.Open() {
			continue
		}
		d.Running = 0
		if entry.Outcome == Started {
			d.Running = entry.Attempt
		}
	}
	for i, d := range deliveries {
		if d.Running != 0 {
			deliveries[i].Due = r.Due
		}
	}
}
