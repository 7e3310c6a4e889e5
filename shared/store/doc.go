// Package store keeps records, guards and large bodies in a table and a bucket.
// It asks so little of them that a simulation can stand in for both.
//
// # Attributes
//
//   - fmt, ver: the oldest reader that may act on the item, and the write's random version.
//   - source, type, received_at: projected into both indexes. The time is in Unix milliseconds.
//   - doc: JSON. For an event it is a record.Record.
//   - request: one zstd frame of the headers as JSON, a newline and the body; see record.Payload. Absent if it is in S3.
//   - fetched: the object that confirm last read, in the same form, if that is under 32 KiB.
//   - lane, lane_at: the keys of the sparse index "lanes".
//   - timeline: the first digit of a record's key. With received_at, the keys of the index "timeline".
//   - expires_at: the TTL, in Unix seconds.
//
// A lane is waiting, dead, conflict, untyped, object, order or held/<destination>, then a slash and the first digit of a hash.
// Those 16 shards keep a hot index partition from throttling the table. lane_at is the wake time in waiting, object and order,
// the expiry in untyped, the Ticket in held, and the time of receipt in the others.
//
// The key "release" is taken: Postern 0.2.0 kept a note of its build there, which the stack's outputs have replaced.
package store
