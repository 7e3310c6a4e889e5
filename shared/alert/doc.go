// Package alert tells the team of trouble, with notices that go to ordinary destinations.
//
// A notice is an event of the source config.AlertSource, so it has an event's retries, transforms and order.
// Only sweep makes notices, once a minute, from three kinds of evidence:
//
//   - A destination's state in flow control, and the events that wait for the destination.
//   - The index of conflicts.
//   - The symptoms that other functions have noted: deaths, refusals and missing secrets. See package symptom.
//
// # Protocol
//
//  1. Compare the evidence with the open incidents. Trouble with no incident opens one, and gets a notice.
//  2. Store the incidents and their new notices in one conditional write of the ledger.
//  3. Admit each notice of the ledger in turn, under the id that the ledger gave it.
//  4. Take the admitted notices out of the ledger.
//
// # Why one cause gives one notice
//
//   - Sweep crashes after step 2 or 3: the next run admits the same ids, and a repeat is a duplicate.
//   - Two runs overlap: one write of the ledger fails, and that run stops.
//   - Some evidence cannot be read: its incidents stay open.
//   - A destination flaps: each relapse makes the calm that an all-clear needs four times as long, up to an hour.
//   - A notice fails or dies: flow control marks such trouble, and a witness leaves it out.
package alert
