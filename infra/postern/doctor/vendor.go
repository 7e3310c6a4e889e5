package doctor

import (
	"errors"
	"slices"
	"strings"

	"postern/shared/provider"
	"postern/shared/provider/field"
)

// commonHeaders are read by some presets, but any sender or proxy may add them.
var commonHeaders = []string{"authorization", "idempotency-key", "x-idempotency-key", "request-id", "x-request-id", "x-timestamp"}

// possibleSenders lists the other presets whose signature the request has, and whose vendor may have sent it.
// Many presets sign alike, so one that verifies a request need not be its sender's.
func (e exam) possibleSenders() []attempt {
	var others []attempt
	for _, p := range presets() {
		other := e.attempt
		other.provider = p
		if p.Name != e.provider.Name && other.hasSignature() && e.mayBeFrom(other) {
			others = append(others, e.withPreset(p))
		}
	}
	return others
}

// mayBeFrom weighs what the request shows of the other preset's vendor against what it shows of the source's own.
func (e exam) mayBeFrom(other attempt) bool {
	if e.hasHeaderUnknownTo(other) {
		return false
	}
	own := e.scheme.Signature.From
	theirs := other.view().Scheme.Signature.From
	lead := other.countMarks() - e.countMarks()
	switch {
	// The source's own vendor would send just this, so only evidence for the other counts.
	case isOlderHeader(theirs, own), e.hasSignature() && e.stoppedBeforeSignature():
		return lead > 0
	// A signature in a place that vendors share says nothing of who sent it.
	case theirs.Overlaps(own), isOlderHeader(own, theirs), isAuthorization(theirs):
		return lead >= 0
	}
	return true
}

// stoppedBeforeSignature reports whether a fault kept the source's scheme from judging the signature.
func (e exam) stoppedBeforeSignature() bool {
	lacksTime := e.scheme.Timestamp.From.IsSet() && e.verified.Sent.IsZero()
	return errors.Is(e.err, provider.ErrSecret) || lacksTime || len(e.lackedFields()) > 0
}

// isOlderHeader reports whether the newer header's name extends the older's, as X-Hub-Signature-256 does X-Hub-Signature.
func isOlderHeader(older, newer field.Field) bool {
	return strings.HasPrefix(strings.ToLower(newer.String()), strings.ToLower(older.String())+"-")
}

func isAuthorization(f field.Field) bool { return f.Names(field.InHeader, "Authorization") }

// hasHeaderUnknownTo reports whether the request has a header of the source's vendor that the other preset does not read.
func (e exam) hasHeaderUnknownTo(other attempt) bool {
	known := headersOf(other.view().Scheme)
	return slices.ContainsFunc(headersOf(&e.scheme), func(name string) bool {
		return e.request.Headers[name] != "" && !slices.Contains(known, name) && !slices.Contains(commonHeaders, name)
	})
}

// headersOf names, in lower case, the headers that a scheme reads.
func headersOf(s *provider.Scheme) []string {
	var names []string
	for _, r := range slices.Concat(append(marksOf(s), s.Signature.From)...) {
		if r.Place == field.InHeader {
			names = append(names, strings.ToLower(r.Name))
		}
	}
	return names
}

// marksOf lists the fields, other than the signature, by which a vendor's requests can be recognised.
// An id in the body is not among them, since nearly every vendor has one.
func marksOf(s *provider.Scheme) []field.Field {
	marks := slices.Concat(s.Type, field.List{s.Tenant, s.Timestamp.From, s.Certificate.From})
	for _, f := range slices.Concat(s.Signed.Fields(), s.ID) {
		if f.In(field.InHeader) && !slices.ContainsFunc(marks, f.Equal) {
			marks = append(marks, f)
		}
	}
	for _, name := range s.Headers {
		marks = append(marks, field.Field{{Place: field.InHeader, Name: name}})
	}
	return slices.DeleteFunc(marks, s.Signature.From.Equal)
}

// countMarks says how much the request resembles those of the attempt's vendor.
func (a attempt) countMarks() int {
	view := a.viewAtFirstItem()
	fitsVariant := view.Scheme != a.provider.Scheme()
	isPresent := func(r field.Ref) bool {
		// A literal type is always present, so it shows something only where the request chose the variant that has it.
		if r.Place == field.InText {
			return fitsVariant
		}
		return view.Read(r) != ""
	}
	count := 0
	for _, mark := range marksOf(view.Scheme) {
		if slices.ContainsFunc(mark, isPresent) {
			count++
		}
	}
	return count
}

func (a attempt) hasSignature() bool {
	view := a.view()
	if view.Scheme.Signature.From.In(field.InItem) {
		view = a.viewAtFirstItem()
	}
	return view.Get(view.Scheme.Signature.From) != ""
}

// viewAtFirstItem leaves item fields absent unless the body has the scheme's list of events.
func (a attempt) viewAtFirstItem() provider.View {
	view := a.view()
	items, _ := view.Items() // a batch that cannot be split has no items
	if len(items) > 0 && items[0].Raw != view.JSON().Raw {
		view.Item = items[0]
	}
	return view
}
