package destination

import (
	"errors"
	"maps"
	"slices"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"postern/shared/config"
	"postern/shared/event"
)

var errNoObject = event.Permanent(errors.New("`secret_fields` needs a JSON object; have `transform` make one"))

// checkSecretFields asks for a transform, so that the team and never a sender shapes the body that carries a secret.
func (s *httpSettings) checkSecretFields(common config.Destination, check config.Checker) {
	if len(s.SecretFields) > 0 && common.Transform == "" {
		check.Fail("secret_fields adds to the body that `transform` makes; add a transform")
	}
	for _, name := range slices.Sorted(maps.Keys(s.SecretFields)) {
		if !config.IsName(name) {
			check.At(name).Fail("%q is not the name of a top-level member; use letters, digits, hyphens and underscores", name)
		}
	}
}

// withFields sets top-level members of a JSON object.
func withFields(body []byte, fields map[string]string) (_ []byte, err error) {
	if len(fields) == 0 {
		return body, nil
	}
	if !isJSON(body) || !gjson.ParseBytes(body).IsObject() {
		return nil, errNoObject
	}
	for _, name := range slices.Sorted(maps.Keys(fields)) {
		// The colon makes a name of digits a member, and not an index.
		body, err = sjson.SetBytes(body, ":"+name, fields[name])
		if err != nil {
			return nil, errNoObject
		}
	}
	return body, nil
}
