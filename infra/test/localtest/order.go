package localtest

import (
	"fmt"
	"strings"
)

// Ordered is Config with its route ordered by the fields of a Change. Late is deliver or skip.
func Ordered(late string) string {
	return strings.Replace(Config, "{to: shop}", "{to: shop, order: {key: body.object, by: body.version, late: "+late+"}}", 1)
}

// Change is the body of an event about one version of an object.
func Change(id, object string, version int) string {
	return fmt.Sprintf(`{"id":%q,"type":"changed","object":%q,"version":%d}`, id, object, version)
}
