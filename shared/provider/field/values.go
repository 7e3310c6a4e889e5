package field

import (
	"math/big"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Values reads the fields of something other than a request being verified: a stored event, or an API's answer.
type Values struct {
	v Reader
	// unsigned means that no signature covers the whole body, so an ambiguous value counts as absent.
	unsigned bool
}

// OfStored gives the fields of a stored event. Unless its body is signed, a value that is Ambiguous counts as absent.
func OfStored(v Reader, bodyIsSigned bool) Values { return Values{v: v, unsigned: !bodyIsSigned} }

// OfAnswer gives the fields of an API's answer. Header names are in lower case.
func OfAnswer(headers map[string]string, body []byte) Values {
	v := NewReader(Request{Headers: headers, Body: body})
	v.Item = v.JSON()
	return Values{v: v}
}

// Get gives a field's value, or nothing if it is absent.
func (x Values) Get(f Field) string {
	return x.v.Get(x.trusted(f))
}

func (x Values) trusted(f Field) Field {
	if !x.unsigned {
		return f
	}
	return slices.DeleteFunc(slices.Clone(f), x.v.Ambiguous)
}

// Repeats reports whether an unsigned body has the field twice, or in another letter case.
// Get treats a repeated field as absent.
func (x Values) Repeats(f Field) bool {
	return x.unsigned && slices.ContainsFunc(f, func(r Ref) bool { return r.Place == InBody && r.Name != "" && !Single(x.v.JSON(), r.Name) })
}

// Join gives several fields as one value, or nothing if the first is absent.
func (x Values) Join(fields List, separator string) string {
	trusted := make(List, len(fields))
	for i, f := range fields {
		trusted[i] = x.trusted(f)
	}
	return x.v.Join(trusted, separator)
}

// Meets reports whether each condition holds.
func (x Values) Meets(c Conditions) bool { return x.v.Meets(c) }

// JSON returns the value at a field, or the whole body if the field is unset, and whether it is an object or a list.
func (x Values) JSON(f Field) ([]byte, bool) {
	value := x.find(f)
	return []byte(value.Raw), value.Type == gjson.JSON
}

// Items gives the elements of the list at a field. A null is an empty list.
func (x Values) Items(f Field) (items [][]byte, ok bool) {
	list := x.find(f)
	if !list.IsArray() {
		return nil, list.Raw == "null"
	}
	for _, item := range list.Array() {
		items = append(items, []byte(item.Raw))
	}
	return items, true
}

func (x Values) find(f Field) gjson.Result {
	if !f.IsSet() {
		return x.v.JSON()
	}
	return At(x.v.JSON(), f[0].Name)
}

// WithItem points item fields at one element of the answer.
func (x Values) WithItem(item []byte) Values {
	x.v.Item = parseJSON(item)
	return x
}

// SameValue compares two values as numbers if both are JSON numbers, and otherwise as text.
func SameValue(a, b string) bool {
	return a == b || isNumber(a) && isNumber(b) && CanonicalNumber(a) == CanonicalNumber(b)
}

func isNumber(text string) bool {
	return text != "" && parseJSON([]byte(text)).Type == gjson.Number && gjson.Parse(text).Raw == text
}

// cents turns an amount such as 10.8 or 10,80 into 1080. Anything but a whole number of cents is returned unchanged.
func cents(amount string) string {
	decimal := strings.Replace(amount, ",", ".", 1)
	if len(decimal) > 30 || strings.Trim(decimal, "0123456789.") != "" {
		return amount
	}
	n, ok := new(big.Rat).SetString(decimal)
	if !ok {
		return amount
	}
	n.Mul(n, big.NewRat(100, 1))
	if !n.IsInt() {
		return amount
	}
	return n.Num().String()
}
