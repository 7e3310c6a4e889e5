// Package store keeps records, guards and large bodies in a table and a bucket.
// It asks so little of them that a simulation can stand in for both.
//
// # Items
//
// Each kind of item has its own form of key, the attribute pk. An item lasts for good unless a time is given.
//
//   - Record: the first 40 hex digits of SHA-256(scope, NUL, id); see record.Scope. Once finished, it lasts the
//     source's retention.
//   - Guard: guard/<hash>. It lasts twice the tolerance and a minute if the time is signed, else the retention.
//   - Flow control: valve/<destination>, pace/<destination> (the lease), history/<destination>, isolator, destinations,
//     and tickets/<destination>/<group>, which lasts a year.
//   - Backlog entry: held/<destination>/<record's key>, until it is served.
//   - Line: order/<destination>/<hash>, for the retention once it is empty.
//   - Page of a line: the line's key and /<hash>, for a year.
//   - Tenant: tenant/<source>/<tenant>, until it is removed.
//   - Rotation: previous-secret/<source>, for 30 days.
//   - Handover of a secret: handover/<scope>/<hash>, for 15 minutes.
//   - Poll's cursor: poll/<source>.
//   - Poll's note on an event: resend/<record's key> or twin/<record's key>, for the retention.
//   - Alerts: alert/ledger, and alert/symptoms/<source>, for 6 hours.
//   - Restore: restore/<old secret prefix>, once another stack's tenants have been taken over.
//   - Clean-up marker: the key of an S3 object. It is written before the object, and lasts until that is deleted.
//
// S3 holds requests at bodies/<pk>/<random>. It holds destinations' copies at outbox/<delivery key>, with
// .<destination> added if the body was reshaped.
//
// # Formats
//
// An item's fmt is 2 for a record whose tenant has its own secret, and otherwise 1. Across the project, the files under
// testdata/format* pin the stored formats, and the files named older_formats.go open what earlier versions stored.
//
// # Attributes
//
//   - fmt, ver: the lowest readerVersion that may act on the item, and the random version of the last write.
//   - source, type, received_at: projected into both indexes. The time is in Unix milliseconds.
//   - doc: JSON. For an event it is a record.Record.
//   - request: one zstd frame of the headers as JSON, a newline and the body; see record.Payload.
//     The attribute is absent if the request is in S3.
//   - fetched: the object that confirm last read, in the same form, if that is under 32 KiB.
//   - lane, lane_at: the keys of the sparse index "lanes".
//   - timeline: the first digit of a record's key. With received_at, the keys of the index "timeline".
//   - expires_at: the TTL, in Unix seconds.
//
// A lane is a partition of the sparse index. Its name is an Index, a slash and the first digit of a hash, as in
// "waiting/a" or "held/shop/3". Those 16 shards keep a hot index partition from throttling the table. lane_at is:
//
//   - in waiting, object and order: when sweep next looks at the item.
//   - in dead, conflict and tenant-conflict: the time of receipt.
//   - in untyped: the expiry.
//   - in tenant/<source>: when the tenant was created.
//   - in held/<destination>: the Ticket.
package store
