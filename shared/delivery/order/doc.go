// Package order keeps the events about one object in line, so that a destination gets them one at a time and oldest first.
//
// The events of one source, destination and order key stand in a line, which is one item. It holds a sorted entry for
// each event, the turn, and what was last delivered. The line says only who is next. The record says whether
// an event still needs its place: it does while it waits, and is either not yet routed or has an open delivery there.
//
// # Protocol
//
//  1. Join. Receive adds the entry after the record and before the message, so an event that was answered 200 blocks later
//     ones even while it is queued. The line numbers its entries, so the order of acceptance needs no clock.
//     A redrive or replay joins likewise, oldest first. Process joins any event that is not known to have.
//  2. Stand. Process lets `wait` pass, and reads the line. A delivery that is not first is parked, and its message is dropped.
//  3. Take the turn, once flow control lets the delivery go. The turn is a 60-second lease for one attempt, and confirm
//     runs inside it. Between attempts it is free, so an earlier straggler can pass an event that is retrying.
//  4. Release. After the outcome is stored, process frees the turn, and removes the entry if the delivery is over.
//     It starts a job for the next in line, or sends that a message if the worker is winding down.
//     A turn names the 20 entries behind it. For 4 seconds it is passed down that run with no write, so a burst of
//     joins cannot starve deliveries. Each of those events reads the line, and goes only if it is still first.
//  5. Advance. Whoever finds that an event no longer needs its place reads the records at the front, removes their entries,
//     and wakes the first that is left. Sweep does so for a line that has not moved for a minute, at steps that double to 15 minutes.
//
// # Why it holds
//
//   - Receive fails before it joins: the provider got no 200. Its retry joins, or else process does.
//   - Receive fails after it joins: the record exists, so sweep's check of the line wakes it.
//   - A message is repeated: the turn has a token, which the second job cannot share.
//   - A wake-up is lost or early: a parked delivery acts on any message, and sweep sends another.
//   - Process crashes with the turn: the turn outlasts the attempt. The next reader learns the outcomes from the records of the run.
//   - A redrive races with the removal of its old entry: every join writes the line and marks the entry. A release removes
//     only the entry that it took, and advance reads records between its read and its write of the line.
//   - An event is discarded, filtered out or expired: its record no longer needs a place, so advance removes it.
//   - A deploy changes `key` or `by`: an entry is not needed once its delivery stands in another line.
//     When the `by` fields change, the line begins an epoch, and forgets the greatest `by` that it delivered.
//   - The index is stale: it only tells sweep which lines to read.
//
// # Sorting and lateness
//
// Entries sort by epoch, `by`, rank, and then the order of joining. An event is late if the destination has one with a greater
// `by`, or with an equal `by` and a greater rank.
//
// A wrong `by` must not cost the events after it, so two values are not compared if one is over 500 times the other, as in another
// unit, or if one lies in the future and the other is not near it. The event then begins an epoch, which puts it behind all
// that wait, and once delivered it displaces the greatest `by`. A later event is judged by whichever of the two it can be
// compared with. Both lapse after the source's retention.
//
// Where `by` is absent, ties or cannot be compared, an event is late if it was received before one that the destination has,
// as after a redrive. Such an event is marked, and never skipped.
//
// # Pages
//
// A line keeps about 100 entries in its own item. Past that, the last 50 move to a page, which never changes. A page is merged
// back when its first entry is next, so an event costs the same number of calls however many wait.
// An event in a page can get a second entry, which is removed like any that is not needed.
package order
