package cloud

import (
	"strconv"
	"strings"
)

// LayerVersion is the number that ends a layer's ARN. It is zero for any other text, as under `sam local`.
func LayerVersion(arn string) int {
	version, _ := strconv.Atoi(arn[strings.LastIndex(arn, ":")+1:])
	return version
}
