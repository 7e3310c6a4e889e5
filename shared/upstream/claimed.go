package upstream

import (
	"math/big"
	"strings"

	"github.com/tidwall/gjson"
	"postern/shared/provider/field"
)

// Object is the object as the notification describes it. It stands in for the API's answer on a developer's machine.
// The object has each field that confirm compares, so Mismatch accepts it.
func (c Claim) Object() []byte {
	object, _ := c.values.JSON(c.objectInNotification())
	if !gjson.ParseBytes(object).IsObject() {
		object = []byte("{}")
	}
	for _, pair := range c.lookup.Match {
		said := c.values.Get(pair.Notified)
		if field.SameValue(said, field.OfAnswer(nil, object).Get(pair.Confirmed)) {
			continue
		}
		confirmed := pair.Confirmed[0]
		if cents, ok := new(big.Rat).SetString(said); ok && confirmed.Function == "cents" {
			said = cents.Quo(cents, big.NewRat(100, 1)).FloatString(2)
		}
		object = field.WithJSON(object, confirmed.Name, gjson.AppendJSONString(nil, said))
	}
	return object
}

// objectInNotification infers where the notification holds the object: a match of body.data.id with id
// points to body.data. Nil means the whole notification.
func (c Claim) objectInNotification() field.Field {
	for _, pair := range c.lookup.Match {
		notified := pair.Notified[0]
		if path, nested := strings.CutSuffix(notified.Name, "."+pair.Confirmed[0].Name); nested {
			return field.Field{{Place: notified.Place, Name: path}}
		}
	}
	return nil
}
