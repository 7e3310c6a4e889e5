package field

import (
	"encoding/base64"
	"strings"

	"github.com/tidwall/gjson"
)

// claim gives a claim of the request's token, or with no path all of them as JSON. It verifies nothing.
// If a claim is itself a token, the path continues into that token's claims.
func (v Reader) claim(path string) string {
	if v.Token == nil {
		return ""
	}
	value := claimsOf(v.Token(v))
	if path == "" {
		return value.Raw
	}
	for _, step := range pathSteps(path) {
		if value.Type == gjson.String {
			value = claimsOf(value.Str)
		}
		value = member(value, step)
	}
	return scalar(value)
}

func claimsOf(token string) gjson.Result {
	parts := strings.SplitN(token, ".", 4)
	if len(parts) != 3 {
		return gjson.Result{}
	}
	claims, err := base64.RawURLEncoding.DecodeString(parts[1])
	if err != nil {
		return gjson.Result{}
	}
	return parseJSON(claims)
}
