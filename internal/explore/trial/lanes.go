package trial

import "context"

// IsSerial reports whether runs take turns, because an actor has fixed ports.
func (r *Runner) IsSerial() bool { return r.serial.Load() }

// MakeSerial makes them, and reports whether they did not before.
func (r *Runner) MakeSerial() bool { return !r.serial.Swap(true) }

// Parallelism is how many runs can be at work at once.
func (r *Runner) Parallelism(exclusive bool) int {
	switch {
	case r.IsSerial():
		return 1
	case exclusive:
		return r.clusters.Exclusive()
	}
	return cap(r.lanes)
}

// lane is one run's share of the machine.
type lane struct {
	runner *Runner
	// in is the channel in which it has a place, or nil if it has the machine to itself.
	in     chan struct{}
	unlock func()
}

func (r *Runner) takeLane(ctx context.Context, urgent bool) (*lane, error) {
	if r.IsSerial() {
		r.alone.Lock()
		// Another racelab on this machine may want the same ports.
		unlock, err := r.cache.Lock(ctx, "fixed-ports")
		if err != nil {
			r.alone.Unlock()
			return nil, err
		}
		return &lane{runner: r, unlock: func() { unlock(); r.alone.Unlock() }}, nil
	}
	var spare chan struct{}
	if urgent {
		spare = r.waiting
	}
	select {
	case r.lanes <- struct{}{}:
		r.alone.RLock()
		return &lane{r, r.lanes, r.alone.RUnlock}, nil
	case spare <- struct{}{}:
		r.alone.RLock()
		return &lane{r, spare, r.alone.RUnlock}, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	}
}

// yield lets another run begin while this one only waits, if there is room. It reports whether its lane is free.
func (l *lane) yield() bool {
	if l.in != l.runner.lanes {
		return l.in != nil
	}
	select {
	case l.runner.waiting <- struct{}{}:
		<-l.in
		l.in = l.runner.waiting
		return true
	default:
		return false
	}
}

func (l *lane) leave() {
	if l.unlock(); l.in != nil {
		<-l.in
	}
}
