// Package flowcontrol gives each destination what it can take, and no more.
//
// A destination is open or limited. While it is open, any worker sends at once, up to 50 deliveries at a time.
// It is limited while it has a rate or a concurrency, is paused or tripped, or has answered 429 and its window is not yet full again.
// Then only the holder of its lease sends. A delivery that may not go waits in the destination's backlog.
//
// The holder is a dispatcher: a goroutine in a worker. With one owner, the rate, the window and the probes are plain
// variables, which the lease's item hands on. The pause and the breaker are another item, which any worker writes and caches for 5 seconds.
// Over 64 deliveries a second, groups of the backlog's shards get a lease each, and share the rate. A concurrency is never split.
//
// # Protocol
//
//  1. Admit. If the lease is free and nothing waits, the worker takes it and sends at once.
//  2. Hold. Otherwise it writes an entry in the backlog, and then the record.
//  3. Attend. It then reads the lease, notes there that a backlog exists, and takes the lease if that is free.
//  4. Dispatch. Twice a second the dispatcher renews its lease and lists the front of the backlog. It hands each event to its
//     worker with a permit, and removes the entry once the record no longer needs it.
//  5. Leave. It gives the lease up when it is idle, must wait over a second, or its worker winds down. If a backlog existed,
//     it sends a message for the time of the next send. The worker that gets the message attends, unless the backlog is empty.
//
// # Why it holds
//
//   - A dispatcher crashes: it starts no send in the last 40 seconds of its lease, so all have ended when another may take it.
//     That one counts the rate from the lease's end.
//   - A worker winds down: it leaves once each permit has its time under the rate. Under a concurrency it goes on
//     noting in the lease how many answers it awaits, and the next holder sends that many fewer.
//   - A renewal fails or hangs: permits stop after 10 seconds, and those given are refused before the lease gets too short.
//   - An entry is added as the holder leaves: the adder finds the lease free, or its note of a backlog makes the holder send a message.
//   - The index lags: a holder that found the backlog empty still sends its message, a second later.
//   - An entry is served before its record says that it is held: the job writes the record, so the adder's write fails.
//   - An entry is removed as the event is held again: adding writes the entry anew, so the removal fails.
//   - An attempt crashes: its entry stays until the outcome is stored, so the next dispatcher finds it.
//   - An adder crashes, a message is lost, or the index lags for long: sweep wakes each backlog that has entries and no holder.
//   - An entry is lost: the delivery is looked at after a day, and held again.
//
// # Tickets
//
// A backlog is served by ticket. An event's ticket is one past the later of its source's last ticket and the dispatcher's
// position. So sources take turns, and one source's events go roughly oldest first. The clock would not do for
// that position, since a new flood would then pass a steady source.
//
// # The window
//
// The window is how many deliveries a dispatcher sends at once. It shrinks when one of those gets a 429 or times out, and grows by one for each
// windowful of successes. After a 429 to an open destination it starts at one, and doubles until the next. Below one it becomes a pause between sends.
//
// # The breaker
//
// It trips when 20 new events have failed over a minute, or 5 over five minutes, or when three in a row were denied with 401 or 403.
// Retries of events that always fail do not trip it again.
//
// While it is tripped, the dispatcher takes three probes a minute from the backlog: the last event, and two from a walk through the
// rest. Two more are kept for new events. A probe that fails or is denied stays held, and leaves the breaker tripped.
//
// After a trip or a pause, a backlog with no rate goes out on a ramp. For the ramp's 6 minutes, retries of earlier events join the backlog too.
package flowcontrol
