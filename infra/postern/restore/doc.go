// Package restore copies a backup of a table into a stack's own table, with its bodies and secrets.
//
// A restore never overwrites, and keeps no list of what it has done. So it can be run again after any interruption, and
// its memory does not grow with the table. It scans the backup once for each pass instead.
//
// # Passes
//
//  1. Plan reads everything and writes nothing, so that each refusal comes before the first write.
//  2. Finished and dead records, guards and all else that lets the stack recognise a repeat. This is most of the table.
//  3. Waiting records, each after its body. They are parked, so that none goes before its line is back.
//  4. Lines. The restored events join the stack's line in their old order.
//  5. Secrets and tenants. Until then a new stack verifies no request that needs one, so no such repeat gets in.
//  6. Wake-ups: a backlog entry or a queue message for each waiting record.
//
// If a run is interrupted and not repeated, sweep wakes the parked records after a day.
//
// # What stays behind
//
// Expired items stay behind, and so do those that describe a moment that has passed: pauses, breakers, leases, tickets,
// handovers, poll's cursors, and notices with their bookkeeping. Backlog entries and pages of lines are made anew.
//
// A tenant that the stack lacks may have been removed on purpose, and its secret would then let a forgery in.
// It comes back only in the first restore from another stack, or if the operator says so.
package restore
