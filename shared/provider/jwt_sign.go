package provider

import (
	"cmp"
	"crypto"
	"encoding/base64"
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/golang-jwt/jwt/v5"

	"postern/shared/provider/field"
)

// signToken signs the claims that the request has so far, with those that the scheme asks for.
func (v view) signToken(key []byte, now time.Time) error {
	s := v.scheme
	v.fillURLSecret()
	v.fillClaims(now)
	decoder := json.NewDecoder(strings.NewReader(cmp.Or(v.get(claims), "{}")))
	decoder.UseNumber()
	var all jwt.MapClaims
	if err := decoder.Decode(&all); err != nil {
		return err
	}
	token := jwt.NewWithClaims(jwt.GetSigningMethod(string(s.JWT.Alg)), all)
	var signingKey crypto.PrivateKey = key
	if s.HasPublicKey() {
		if !s.isDevelopmentKey(key) {
			return ErrPrivateKey
		}
		signingKey = s.developmentSigner()
		token.Header["kid"] = DevelopmentKeyName
	}
	if s.JWT.Chain != nil {
		token.Header["x5c"] = s.developmentChain() // JSON writes each as base64
	}
	text, err := token.SignedString(signingKey)
	v.putToken(text)
	return err
}

func (v view) fillClaims(now time.Time) {
	s := v.scheme
	for _, name := range slices.Sorted(maps.Keys(s.JWT.Claims)) {
		if values := s.JWT.Claims[name]; len(values) > 0 {
			v.putClaim(strings.ReplaceAll(name, ".", `\.`), quoted(values[0]))
		}
	}
	if !s.EventIsInToken() {
		v.putClaim("iat", strconv.FormatInt(now.Unix(), 10))
		v.putClaim("exp", strconv.FormatInt(now.Add(time.Duration(s.Tolerance)).Unix(), 10))
	}
	if place := s.Timestamp.From; place.IsSet() {
		sent := s.Timestamp.Format.FormatTime(now)
		if place.In(field.InClaim) && s.Timestamp.Format != field.RFC3339 {
			v.putClaim(place[0].Name, sent)
		} else {
			v.put(place, sent)
		}
	}
	if s.BodyHash.IsSet() {
		v.put(s.BodyHash, field.SHA256(v.Body))
	}
}

// putClaim writes a JSON value into the request's token, which is then unsigned.
func (v view) putClaim(path, value string) {
	v.putClaims(field.WithJSON([]byte(cmp.Or(v.get(claims), "{}")), path, []byte(value)))
}

func (v view) putClaims(all []byte) {
	v.putToken("." + base64.RawURLEncoding.EncodeToString(all) + ".")
}

func (v view) putToken(token string) {
	location := v.scheme.Signature
	if location.From.Is(field.InBody) {
		v.PutBody([]byte(token))
		return
	}
	v.Put(location.From, location.prefix()+token)
}

func quoted(text string) string {
	value, _ := json.Marshal(text) // a string cannot fail
	return string(value)
}
