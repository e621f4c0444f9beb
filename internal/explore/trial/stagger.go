package trial

import (
	"sync"
	"time"
)

// Stagger starts the steps of runs more than a second apart. In step, they would
// agree on a hash of the time, which then would not be learnt as varying.
type Stagger struct {
	mu   sync.Mutex
	free time.Time
}

func (s *Stagger) next() time.Duration {
	s.mu.Lock()
	defer s.mu.Unlock()
	wait := max(0, time.Until(s.free))
	s.free = time.Now().Add(wait + 1200*time.Millisecond)
	return wait
}
