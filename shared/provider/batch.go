package provider

import (
	"bytes"
	"cmp"
	"errors"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"postern/shared/provider/field"
)

// Limits on a batch.
// maxBatchSize matters only where each item gets a copy of its envelope, or of a field in the envelope.
const (
	MaxItems     = 5000
	maxBatchSize = 32 << 20
	// maxItemSize is the largest body that can be stored. Only an item of a compressed body can exceed it.
	maxItemSize = 4 << 20
)

// ErrBatchTooLarge means that a request holds more events than can be stored in one invocation.
var ErrBatchTooLarge = errors.New("the batch has over 5,000 items, an item over 4 MiB, or over 32 MiB once split")

// item is one event of a request, before it has an id.
type item struct {
	value gjson.Result
	// before and after are the envelope around value, with the item's siblings left out.
	before, after string
	body          []byte
	// line is the line of NDJSON that holds the item, if the request has lines.
	line     []byte
	position int
	proof    proof
	// These apply to an item whose own token does not match the secret being tried.
	// Either the token matches another of the source's secrets, or the item is refused.
	hasOtherSecret, isRefused bool
}

// at returns a view whose item fields read the item. Body fields read the item's line of NDJSON, if it has one.
func (v View) at(it item) View {
	if it.line != nil {
		v.Reader = v.WithBody(it.line)
	}
	v.Item = it.value
	return v
}

// itemType is the Content-Type of an item's body, or "" if the item keeps the request's body and Content-Type.
func (v View) itemType(it item) string {
	const jsonType = "application/json"
	declared := v.ContentType()
	declaresLines := strings.Contains(declared, "ndjson") || strings.Contains(declared, "jsonl")
	isCut := !bytes.Equal(it.body, v.Body)
	switch {
	case !isCut && (!declaresLines || v.IsCompressed()):
		return ""
	case declaresLines, it.line != nil, v.Scheme.BatchesForm():
		return jsonType
	}
	return cmp.Or(field.InUTF8(declared), jsonType)
}

// split gives the request's events. A body without the list is one event, so nothing authentic is dropped.
func (v View) split() ([]item, error) {
	s := v.Scheme
	if len(s.Batch) == 0 {
		return []item{{body: v.Body}}, nil
	}
	b := batch{steps: s.Batch, envelope: s.KeepsEnvelope(), unsigned: s.Algorithm.signs() && !s.SignsBody()}
	whole := item{value: v.JSON(), body: v.Body}
	switch {
	case s.BatchesForm():
		b.addForm(v, whole)
	case s.Batch[0].IsSet() && v.IsNDJSON():
		b.addLines(v)
	default:
		b.addDocument(v, whole)
	}
	if b.repeated {
		return nil, Malformed
	}
	if b.full() {
		return nil, ErrBatchTooLarge
	}
	return b.items, nil
}

// Items gives the JSON of each event in a batch.
func (v View) Items() ([]gjson.Result, error) {
	items, err := v.split()
	values := make([]gjson.Result, len(items))
	for i, item := range items {
		values[i] = item.value
	}
	return values, err
}

// KeepsEnvelope reports whether each item of a batch is stored inside the body that surrounded it.
func (s *Scheme) KeepsEnvelope() bool { return isTrue(s.KeepEnvelope) }

// BatchesForm reports whether the list of events is the JSON in a field of a form.
func (s *Scheme) BatchesForm() bool { return len(s.Batch) > 0 && s.Batch[0].In(field.InForm) }

type batch struct {
	steps    field.List
	envelope bool
	// unsigned means that the scheme signs some fields, but not the whole body.
	unsigned bool
	// repeated means that an unsigned body has two lists of one name.
	// The team's parser could then read items other than the verified ones.
	repeated bool
	items    []item
	size     int
	// shared is the number of bytes that each item's id and type copy from outside the item.
	shared  int
	largest int
}

func (b *batch) full() bool {
	return len(b.items) > MaxItems || b.size > maxBatchSize || b.largest > maxItemSize
}

// addForm adds the items of the list in a form's field.
func (b *batch) addForm(v View, whole item) {
	list := v.FormJSON(b.steps[0][0].Name)
	if !list.IsArray() {
		b.add(whole)
		return
	}
	b.repeated = b.unsigned && v.Ambiguous(b.steps[0][0])
	b.addList(v, whole, list)
}

// addLines treats each line of NDJSON as a separate body. A line that is not JSON is an event with no fields.
func (b *batch) addLines(v View) {
	for line, value := range v.Lines() {
		document := item{value: value, body: line, line: line}
		b.addDocument(v.at(document), document)
		if b.full() {
			return
		}
	}
}

// addDocument adds the items of a body's list, or the body itself if it has no list.
func (b *batch) addDocument(v View, document item) {
	if list, ok := b.list(document, b.steps[0]); ok {
		b.addList(v, document, list)
		return
	}
	b.add(document)
}

func (b *batch) addList(v View, document item, list gjson.Result) {
	v.Item = gjson.Result{}
	b.shared = 0
	for _, f := range slices.Concat(v.Scheme.ID, v.Scheme.Type) {
		b.shared += len(v.get(f))
	}
	b.descend(document, list, b.steps[1:])
}

func (b *batch) add(it item) {
	b.items = append(b.items, it)
	b.size += len(it.body) + b.shared
	b.largest = max(b.largest, len(it.body))
}

// descend adds the elements of the parent's list, or the elements of the lists inside those.
func (b *batch) descend(parent item, list gjson.Result, steps field.List) {
	var before, after string
	if b.envelope {
		start := list.Index - parent.value.Index
		before = parent.before + parent.value.Raw[:start] + "["
		after = "]" + parent.value.Raw[start+len(list.Raw):] + parent.after
	}
	list.ForEach(func(_, value gjson.Result) bool {
		child := item{value: value, before: before, after: after, line: parent.line}
		if len(steps) > 0 {
			if inner, ok := b.list(child, steps[0]); ok && field.At(inner, "0").Exists() {
				b.descend(child, inner, steps[1:])
				return !b.full()
			}
		}
		child.body = slices.Concat([]byte(before), []byte(value.Raw), []byte(after))
		b.add(child)
		return !b.full()
	})
}

func (b *batch) list(it item, f field.Field) (gjson.Result, bool) {
	for _, r := range f {
		b.repeated = b.repeated || b.unsigned && !field.Single(it.value, r.Name)
		if list := field.At(it.value, r.Name); r.Place != field.InNone && list.IsArray() {
			return list, true
		}
	}
	return gjson.Result{}, false
}
