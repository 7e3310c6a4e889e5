package store

// This file allows for what only earlier releases stored. See also record/older_formats.go.
//
// Do not reuse the key "release". Postern 0.2.0 kept a note of its build there, which a table may still hold.

// ticketZero is the lane_at of ticket 0, in Unix milliseconds: a time in the year 2109. It opens a backlog entry whose
// lane_at is a real time and not a ticket. Such an entry reads as a negative ticket, and so is served first.
const ticketZero = 1 << 42
