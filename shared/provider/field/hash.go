package field

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/go-json-experiment/json/jsontext"
)

// MaxDepth is the deepest JSON that is compared by value. Deeper bodies are compared by their bytes.
const MaxDepth = 200

type digest = [sha256.Size]byte

// HashJSON gives equal hashes for equal JSON values, ignoring the skipped paths.
// The hash can be an event's id, so it is a stored format.
// HashJSON fails on repeated names and invalid UTF-8, where two different bodies could otherwise get one hash.
func HashJSON(body []byte, skippedPaths []string) (string, error) {
	var skipped [][]string
	for _, path := range skippedPaths {
		skipped = append(skipped, pathSteps(path))
	}
	decoder := jsontext.NewDecoder(bytes.NewBuffer(bytes.TrimPrefix(body, byteOrderMark)))
	sum, err := hashValue(decoder, skipped)
	if err != nil {
		return "", err
	}
	if _, err := decoder.ReadToken(); !errors.Is(err, io.EOF) {
		return "", errors.New("text follows the JSON")
	}
	return hex.EncodeToString(sum[:]), nil
}

// hashValue hashes from the leaves up, so that its time is linear at any depth.
func hashValue(decoder *jsontext.Decoder, skipped [][]string) (digest, error) {
	token, err := decoder.ReadToken()
	if err != nil {
		return digest{}, err
	}
	switch kind := token.Kind(); kind {
	case '{', '[':
		if decoder.StackDepth() > MaxDepth {
			return digest{}, errors.New("nested too deep")
		}
		return hashMembers(decoder, kind, skipped)
	case '0':
		return sha256.Sum256([]byte("0" + CanonicalNumber(token.String()))), nil
	default:
		return sha256.Sum256([]byte(string(rune(kind)) + token.String())), nil
	}
}

func hashMembers(decoder *jsontext.Decoder, kind jsontext.Kind, skipped [][]string) (digest, error) {
	hash := sha256.New()
	hash.Write([]byte{byte(kind)})
	var members []digest
	for i := 0; decoder.PeekKind() != '}' && decoder.PeekKind() != ']'; i++ {
		var name string
		if kind == '{' {
			token, err := decoder.ReadToken()
			if err != nil {
				return digest{}, err
			}
			name = token.String()
		} else if len(skipped) > 0 {
			name = strconv.Itoa(i)
		}
		inner, skip := below(skipped, name)
		sum, err := hashValue(decoder, inner)
		switch {
		case err != nil:
			return digest{}, err
		case skip:
		case kind == '{':
			// append alone grows a long slice by quarters, which allocates five times its size.
			if len(members) == cap(members) {
				members = append(make([]digest, 0, max(2*len(members), 4)), members...)
			}
			var scratch [128]byte
			members = append(members, sha256.Sum256(append(append(scratch[:0], sum[:]...), name...)))
		default:
			hash.Write(sum[:])
		}
	}
	slices.SortFunc(members, func(a, b digest) int { return bytes.Compare(a[:], b[:]) })
	for _, member := range members {
		hash.Write(member[:])
	}
	_, err := decoder.ReadToken()
	return digest(hash.Sum(nil)), err
}

// below returns the rest of each path that continues inside the named member, and whether a path ends at that member.
// A * stands for any member.
func below(paths [][]string, name string) (inner [][]string, ends bool) {
	for _, path := range paths {
		if path[0] != name && path[0] != "*" {
			continue
		}
		if len(path) == 1 {
			return nil, true
		}
		inner = append(inner, path[1:])
	}
	return inner, false
}

// CanonicalNumber spells equal JSON numbers alike (10.50, 10.5, 1.05e1) with no rounding.
func CanonicalNumber(number string) string {
	mantissa, power, scaled := strings.Cut(strings.ToLower(number), "e")
	var exponent int64
	if scaled {
		var err error
		exponent, err = strconv.ParseInt(power, 10, 32)
		if err != nil {
			return number
		}
	}
	unsigned := strings.TrimPrefix(mantissa, "-")
	whole, fraction, _ := strings.Cut(unsigned, ".")
	all := strings.TrimLeft(whole+fraction, "0")
	digits := strings.TrimRight(all, "0")
	if digits == "" {
		return "0"
	}
	exponent += int64(len(all) - len(digits) - len(fraction))
	return mantissa[:len(mantissa)-len(unsigned)] + digits + "e" + strconv.FormatInt(exponent, 10)
}

// SHA256 is the hash of the parts, one after another, in hex.
func SHA256(parts ...[]byte) string {
	hash := sha256.New()
	for _, part := range parts {
		hash.Write(part)
	}
	return hex.EncodeToString(hash.Sum(nil))
}
