package process

import (
	"slices"
	"sync"
)

// roomBytes bounds the large bodies that a worker has in memory. Sending one takes a few copies of it.
const roomBytes = 48 << 20

// room decides which of a worker's jobs may have their request in memory together. Its zero value is empty.
type room struct {
	mu              sync.Mutex
	seated, waiting []*seat
}

// seat is one job's claim on the room.
type seat struct {
	bytes int
	// jobLimit is the most jobs that may be seated together with this job, itself included.
	jobLimit int
	// taken is closed once the job may go on.
	taken chan struct{}
}

// ask returns a seat, which is taken at once if it fits, and otherwise later. The caller must call leave either way.
func (r *room) ask(bytes, jobLimit int) (_ *seat, isTaken bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &seat{bytes: bytes, jobLimit: jobLimit, taken: make(chan struct{})}
	r.waiting = append(r.waiting, s)
	r.seatThoseThatFit()
	return s, !slices.Contains(r.waiting, s)
}

func (r *room) leave(s *seat) {
	r.mu.Lock()
	defer r.mu.Unlock()
	isIt := func(other *seat) bool { return other == s }
	r.seated = slices.DeleteFunc(r.seated, isIt)
	r.waiting = slices.DeleteFunc(r.waiting, isIt)
	r.seatThoseThatFit()
}

// seatThoseThatFit seats the waiting jobs in order, and lets small bodies pass large ones.
// No job passes a waiting suspect, so that the room empties for the suspect.
func (r *room) seatThoseThatFit() {
	for i := 0; i < len(r.waiting); {
		switch s := r.waiting[i]; {
		case r.fits(s):
			r.waiting = slices.Delete(r.waiting, i, i+1)
			r.seated = append(r.seated, s)
			close(s.taken)
		case s.isSuspect():
			return
		default:
			i++
		}
	}
}

func (r *room) fits(s *seat) bool {
	bytes := s.bytes
	jobLimit := s.jobLimit
	for _, other := range r.seated {
		bytes += other.bytes
		jobLimit = min(jobLimit, other.jobLimit)
	}
	return bytes <= roomBytes && len(r.seated) < jobLimit
}

func (r *room) hasSuspect() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.waiting, (*seat).isSuspect) || slices.ContainsFunc(r.seated, (*seat).isSuspect)
}

func (s *seat) isSuspect() bool { return s.jobLimit != noJobLimit }
