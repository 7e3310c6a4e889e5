package record

import (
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
	Retired   retiredFlags   `json:",embed"`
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
