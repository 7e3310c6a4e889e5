package field

import (
	"crypto/rand"
	"crypto/sha1"
	"fmt"
	"hash/crc32"
	"maps"
	"net/url"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"postern/shared/platform/strictyaml"
)

// Reader reads the values of fields from a request. Its copies share a cache, so they are not for concurrent use.
type Reader struct {
	*parsed
	// Item is the element of a batch that item fields read.
	Item gjson.Result
	// SignedURL is what url and query fields read. It starts as the request's URL.
	SignedURL string
	// Secret and Timestamp are the values of the fields `secret` and `timestamp`.
	Secret, Timestamp string
	// Signature is where the request carries its signature, which the bare query field leaves out.
	Signature Field
	// Token finds the JWT that claim fields read. It is nil in a scheme that has none.
	Token func(Reader) string
	Inner Inner
	Pins  Pins
}

// Pins are the values that tie a source to its own account at a provider, by the pin's name.
type Pins map[string]strictyaml.List[string]

// NewReader returns a reader of the request. Nothing is parsed until a field is read.
func NewReader(r Request) Reader {
	return Reader{parsed: &parsed{Request: r}, SignedURL: r.URL}
}

// Undecoded is the reader with a compressed body left as it is, so that no field can make it inflate.
func (v Reader) Undecoded() Reader {
	v.parsed = &parsed{Request: v.Request, inflated: &reading{bytes: v.Body}}
	return v
}

// WithBody is the reader for the same request with another body.
func (v Reader) WithBody(body []byte) Reader {
	request := v.Request
	request.Body = body
	v.parsed = &parsed{Request: request}
	return v
}

// WithoutCharset returns a reader that does not convert values to UTF-8, since the sender signed its original bytes.
func (v Reader) WithoutCharset() Reader {
	if label := v.charset(); label != "" && !strings.EqualFold(label, "utf-8") {
		v.parsed = &parsed{Request: v.Request, inflated: v.inflated, ignoresCharset: true}
	}
	return v
}

// Get gives the field's value. An empty value counts as absent.
func (v Reader) Get(f Field) string {
	for _, r := range f {
		if value := v.Value(r); value != "" {
			return value
		}
	}
	return ""
}

// Value returns the value of one alternative, or "" for hmac(), which needs a key.
// In a batch it caches body and form values, or the whole body would be scanned again for each item.
func (v Reader) Value(r Ref) string {
	if !v.Item.Exists() || r.Place != InBody && r.Place != InForm {
		return apply(r.Function, v.Read(r))
	}
	if v.values == nil {
		v.values = map[Ref]string{}
	}
	if _, known := v.values[r]; !known {
		v.values[r] = apply(r.Function, v.Read(r))
	}
	return v.values[r]
}

// Read gives the value at the place, before any function.
func (v Reader) Read(r Ref) string {
	switch r.Place {
	case InBody:
		if r.Name == "" {
			return string(v.Body)
		}
		return scalar(At(v.JSON(), r.Name))
	case InDecoded:
		return string(v.Inflated())
	case InItem:
		return scalar(At(v.Item, r.Name))
	case InForm:
		return v.formValue(r.Name)
	case InHeader:
		return v.Headers[strings.ToLower(r.Name)]
	case InQuery:
		return v.Parameter(r.Name)
	case InPath:
		return v.Path
	case InClaim:
		return v.claim(r.Name)
	case InInner:
		return scalar(At(parseJSON(v.inner()), r.Name))
	case InXML:
		return findXML(v.xmlDocument(), r.Name).text
	case InPin:
		return strings.Join(v.Pins[r.Name], ",")
	case InText:
		return r.Name
	case InSecret:
		if r.Name == "" {
			return v.Secret
		}
		return scalar(At(parseJSON([]byte(v.Secret)), r.Name))
	case InURL:
		return v.SignedURL
	case InMethod:
		return v.Method
	case InTimestamp:
		return v.Timestamp
	case InUnique:
		return strings.ToLower(rand.Text())
	}
	return ""
}

// Parameter returns a query parameter.
// With no name it returns the raw query, without any parameter that carries the signature.
func (v Reader) Parameter(name string) string {
	_, query, _ := strings.Cut(v.SignedURL, "?")
	if name != "" {
		values, _ := parseURLEncoded(query, "") // the pairs that do parse are enough
		return parameter(values, name)
	}
	return WithoutParameters(query, func(name string) bool { return v.Signature.Names(InQuery, name) })
}

// formValue gives a field of the form, a value of the JSON in a field (payload.action),
// or with no name each name and value in order, as Twilio signs them.
func (v Reader) formValue(name string) string {
	form := v.Form()
	if name == "" {
		var all strings.Builder
		for _, name := range slices.Sorted(maps.Keys(form)) {
			for _, value := range slices.Compact(slices.Sorted(slices.Values(form[name]))) {
				all.WriteString(name + value)
			}
		}
		return all.String()
	}
	// A JSON body has no form fields, even if one of its strings holds text such as &name=value.
	if v.JSON().Type == gjson.JSON {
		return ""
	}
	return parameter(form, name)
}

// FormJSON is the JSON that a field of the form holds, or nothing.
func (v Reader) FormJSON(name string) gjson.Result { return parseJSON([]byte(v.formValue(name))) }

// parameter gives a value by its name, or a value of the JSON in one: payload.action.
func parameter(values url.Values, name string) string {
	if outer, path, nested := strings.Cut(name, "."); nested && !values.Has(name) {
		return scalar(At(parseJSON([]byte(values.Get(outer))), path))
	}
	return values.Get(name)
}

func apply(function, value string) string {
	switch function {
	case "sha256":
		return SHA256([]byte(value))
	case "sha1":
		return fmt.Sprintf("%x", sha1.Sum([]byte(value)))
	case "crc32":
		return fmt.Sprint(crc32.ChecksumIEEE([]byte(value)))
	case "hmac":
		return ""
	case "cents":
		return cents(value)
	case "unescape":
		// HubSpot decodes these escapes and no others.
		return strings.NewReplacer("%3A", ":", "%2F", "/", "%3F", "?", "%40", "@", "%21", "!", "%24", "$",
			"%27", "'", "%28", "(", "%29", ")", "%2A", "*", "%2C", ",", "%3B", ";").Replace(value)
	}
	return value
}

// Join joins the values of the fields that are present. It returns "" if the first field is absent.
func (v Reader) Join(fields List, separator string) string {
	var values []string
	for i, f := range fields {
		if value := v.Get(f); value != "" {
			values = append(values, value)
		} else if i == 0 {
			break
		}
	}
	return strings.Join(values, separator)
}

// Ambiguous reports whether the team's parser might read a different value than Postern does.
func (v Reader) Ambiguous(r Ref) bool {
	switch r.Place {
	case InBody:
		return r.Name != "" && (!v.JSON().Exists() || !isSingleScalar(v.JSON(), r.Name))
	case InItem:
		return !isSingleScalar(v.Item, r.Name)
	case InInner:
		return slices.ContainsFunc(v.Inner.From, v.Ambiguous) || !Single(parseJSON(v.inner()), r.Name)
	case InXML:
		return slices.ContainsFunc(v.Inner.From, v.Ambiguous) || findXML(v.xmlDocument(), r.Name).ambiguous
	case InForm:
		form := v.Form()
		if r.Name == "" || v.formErr != nil {
			return v.formErr != nil
		}
		for name, values := range form {
			if strings.EqualFold(name, r.Name) && (name != r.Name || len(values) > 1) {
				return true
			}
		}
		// If the body is also valid JSON, the team could parse it as JSON and see other, unsigned values.
		return v.JSON().Exists()
	}
	return false
}
