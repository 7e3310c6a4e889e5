package provider

import (
	"cmp"
	"strings"

	"postern/shared/platform/strictyaml"
	"postern/shared/provider/field"
)

// Location says where a key, a signature or a timestamp is, and how it is written.
type Location struct {
	From field.Field `yaml:"from"`
	// Prefix picks, from a list such as "t=1,v1=ab", the entries that start with any of these.
	Prefix strictyaml.List[string] `yaml:"prefix"`
	// Separator is what divides those entries, if not a comma or a space.
	Separator string       `yaml:"separator"`
	Format    field.Format `yaml:"format"`
	// Label replaces a signature's Prefix where the prefix depends on the secret.
	Label field.Template `yaml:"label"`
}

func (l Location) over(base Location) Location {
	return Location{
		From: or(l.From, base.From), Prefix: or(l.Prefix, base.Prefix),
		Separator: cmp.Or(l.Separator, base.Separator), Format: cmp.Or(l.Format, base.Format), Label: or(l.Label, base.Label),
	}
}

// maxEntries bounds the signatures that one request can have checked.
const maxEntries = 32

// entries picks the values that follow a prefix at the start of an entry.
// A prefix may itself hold a separator, as "v1," does.
func (l Location) entries(list string) []string {
	separators := ", " + l.Separator
	var values []string
	for len(values) < maxEntries {
		list = strings.TrimLeft(list, separators)
		if list == "" {
			break
		}
		rest, wanted := l.cutPrefix(list)
		end := strings.IndexAny(rest, separators)
		if end < 0 {
			end = len(rest)
		}
		if wanted && end > 0 {
			values = append(values, rest[:end])
		}
		list = rest[end:]
	}
	return values
}

// cutPrefix removes the longest prefix that fits. Listing an empty prefix therefore makes the other prefixes optional.
func (l Location) cutPrefix(text string) (rest string, found bool) {
	rest = text
	found = len(l.Prefix) == 0
	for _, prefix := range l.Prefix {
		if after, ok := strings.CutPrefix(text, prefix); ok && len(after) <= len(rest) {
			rest = after
			found = true
		}
	}
	return rest, found
}

// FirstPrefix is the prefix that a signer writes.
func (l Location) FirstPrefix() string {
	if len(l.Prefix) == 0 {
		return ""
	}
	return l.Prefix[0]
}
