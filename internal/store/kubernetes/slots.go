package kubernetes

import (
	"context"
	"sync"
)

// A further control plane costs seconds and half a gigabyte, so only a long search
// gets more than it began with: one for each plansPerPlane, up to mostPlanes.
const plansPerPlane, mostPlanes = 10, 8

// slots bounds the exclusive sessions. It is safe for concurrent use.
type slots struct {
	// free has a token for each session that may begin.
	free chan struct{}
	// wide is the size after widen.
	wide int

	mu          sync.Mutex
	open, freed int
}

// newSlots has room for one session at first, and never for more than most.
func newSlots(wide, most int) *slots {
	s := &slots{free: make(chan struct{}, most), wide: wide}
	s.growTo(1)
	return s
}

func (s *slots) growTo(size int) {
	for ; s.open < min(size, cap(s.free)); s.open++ {
		s.free <- struct{}{}
	}
}

func (s *slots) widen() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.growTo(s.wide)
}

func (s *slots) size() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.open
}

func (s *slots) take(ctx context.Context) error {
	select {
	case <-s.free:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

func (s *slots) release() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.free <- struct{}{}
	s.freed++
	if s.freed%plansPerPlane == 0 {
		s.growTo(s.open + 1)
	}
}
