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
	// company is the most jobs that may be seated with it, itself included.
	company int
	// taken is closed once the job may go on.
	taken chan struct{}
}

// ask returns a seat that is taken at once if it fits, and otherwise later. The caller must leave it.
func (r *room) ask(bytes, company int) (_ *seat, isTaken bool) {
	r.mu.Lock()
	defer r.mu.Unlock()
	s := &seat{bytes: bytes, company: company, taken: make(chan struct{})}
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

// seatThoseThatFit lets small bodies pass large ones. Nobody passes a suspect, so that the room empties for it.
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
	company := s.company
	for _, other := range r.seated {
		bytes += other.bytes
		company = min(company, other.company)
	}
	return bytes <= roomBytes && len(r.seated) < company
}

func (r *room) hasSuspect() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return slices.ContainsFunc(r.waiting, (*seat).isSuspect) || slices.ContainsFunc(r.seated, (*seat).isSuspect)
}

func (s *seat) isSuspect() bool { return s.company != anyCompany }
