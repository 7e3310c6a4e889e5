package field_test

import (
	"strings"
	"testing"

	"postern/shared/provider/field"
)

func read(t *testing.T, body, spelling string) (value string, ambiguous bool) {
	t.Helper()
	f, err := field.Parse(spelling)
	if err != nil {
		t.Fatal(err)
	}
	reader := field.NewReader(field.Request{Body: []byte(body)})
	return reader.Get(f), reader.Ambiguous(f[0])
}

func TestXMLFields(t *testing.T) {
	for _, c := range []struct {
		body, field, want string
		ambiguous         bool
	}{
		{"<a><c><b>no</b></c><b> x &amp; <![CDATA[<y>]]>\r\n</b></a>", "xml.a.b", "x & <y>", false},
		{"\ufeff<?xml version='1.0'?><s:a xmlns:s='urn:s'><s:b s:id='7'/></s:a>", "xml.a.b.@id", "7", true},
		{`<a id="7"/>`, "xml.a.@id", "7", false},
		{`<a xmlns:id="1" id="666"/>`, "xml.a.@id", "666", true},
		{`<a xmlns:x="u" x:id="1" id="666"/>`, "xml.a.@id", "1", true},
		{"<a>1<x/>00</a>", "xml.a", "100", true},
		{"<a>1<!-- -->00</a>", "xml.a", "100", true},
		{"<a><b>1</b><B>5</B></a>", "xml.a.b", "1", true},
		{"<?xml version='1.0' encoding='ISO-8859-1'?><a>caf\xe9</a>", "xml.a", "café", false},
		{"<a><b>1</b><b>2</b></a>", "xml.a.b", "1", true},
		{"<a><b>1</b>", "xml.a.b", "1", true},
		{`{"a":1}`, "xml.a", "", false},
		{`<!DOCTYPE a [<!ENTITY e "inner">]><a>&e;</a>`, "xml.a", "", true},
		{`<!DOCTYPE a [<!ENTITY e SYSTEM "xml_test.go">]><a>&e;</a>`, "xml.a", "", true},
		{strings.Repeat("<a>", 1<<20), "xml.a", "", true},
	} {
		if got, ambiguous := read(t, c.body, c.field); got != c.want || ambiguous != c.ambiguous {
			t.Errorf("%s of %.80q is %q, ambiguous %v", c.field, c.body, got, ambiguous)
		}
	}
}

func FuzzXML(f *testing.F) {
	for _, seed := range []string{"<a><b>1</b></a>", "<a><b/></a>", "</a>", "<?xml version='1.0' encoding='latin1'?><a><b>\xe9</b></a>"} {
		f.Add(seed)
	}
	target := field.Field{{Place: field.InXML, Name: "a.b"}}
	f.Fuzz(func(t *testing.T, body string) {
		reader := field.NewReader(field.Request{Body: []byte(body)})
		before := reader.Get(target)
		reader.Put(target, "<new>")
		if after := reader.Get(target); before != "" && after != "<new>" && after != before {
			t.Fatalf("%q reads as %q, and after a write as %q", body, before, after)
		}
	})
}
