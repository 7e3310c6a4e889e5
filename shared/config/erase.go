package config

import (
	"time"

	"postern/shared/store/record"
)

// DropsBodies reports whether the source has `keep_body: false`.
func (s *Source) DropsBodies() bool { return s.dropsBodies }

// ErasesOnFinish reports whether the record is finished, and must be stored without its request.
// An event that was ignored for lack of a type keeps its request.
// The likely cause is a mistake in the settings, and a replay after the fix needs the request.
func (c *Config) ErasesOnFinish(r *record.Record) bool {
	source := c.Sources[r.Source]
	return source != nil && source.dropsBodies && r.Erasable() == nil && !r.IsIgnoredUntyped()
}

// Erase drops the request from a finished record, and keeps the hashes that tell a repeat from a conflict.
func (c *Config) Erase(r *record.Record, payload record.Payload, now time.Time) {
	fingerprint := r.Fingerprint
	if source := c.Sources[r.Source]; source != nil && fingerprint.Content == "" {
		fingerprint = source.Fingerprint(payload)
	}
	r.Erase(payload.Body, fingerprint, now)
}

// Fingerprint hashes what tells a stored request from another event's, and leaves out what a retry may change.
func (s *Source) Fingerprint(payload record.Payload) record.Fingerprint {
	request := StoredRequest(payload)
	e := s.Provider.StoredEvent(request)
	return record.Fingerprint{Content: e.Fingerprint(request), IDSuffix: e.IDSuffix(request)}
}
