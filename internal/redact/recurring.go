package redact

import "sync"

// Recurring collects the values that programs store in run after run, such as a
// built-in password. A run that knows them from its start agrees with the others
// about their copies, even if it ends before the Secret is made. The zero value is
// empty, and it is safe for concurrent use.
type Recurring struct {
	mu   sync.Mutex
	once map[string]bool
	// again has those that two runs have met.
	again Known
}

// Add takes the values that a run has met.
func (r *Recurring) Add(run *Known) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.once == nil {
		r.once = map[string]bool{}
	}
	for _, e := range run.snapshot() {
		if e.declared || e.reach < inValues {
			continue
		}
		sum := Digest(e.value)
		if r.once[sum] {
			r.again.change(func() { r.again.add(e) })
		}
		r.once[sum] = true
	}
}

// Known returns the values that have recurred so far.
func (r *Recurring) Known() *Known { return &r.again }
