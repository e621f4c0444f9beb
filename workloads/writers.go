// Package workloads holds the clients of a scenario: concurrent writers, users
// who call an operator, and a service whose actions the harness sees from outside.
// Calls to a store are recorded by the gate. Those to an operator are recorded here.
package workloads

import (
	"context"
	"math/rand/v2"
	"sync"
	"time"
)

// Writer is one of several concurrent clients.
type Writer struct {
	// Number is the writer's, from 0. Round counts its rounds, from 0.
	Number, Round int
	// Rand is the writer's own, so one seed gives it one sequence of choices.
	Rand *rand.Rand
}

// Options configure concurrent writers.
type Options struct {
	Writers int
	Seed    int64
	// Pause is the longest time between two rounds of a writer.
	Pause time.Duration
	// Timeout bounds one round.
	Timeout time.Duration
}

// Writers is a running set of writers.
type Writers struct {
	cancel  context.CancelFunc
	running sync.WaitGroup
}

// Start runs round again and again in each writer, until Stop or the end of ctx.
// A round that fails is no error: its outcome is in the history.
func Start(ctx context.Context, options Options, round func(context.Context, Writer)) *Writers {
	ctx, cancel := context.WithCancel(ctx)
	w := &Writers{cancel: cancel}
	for number := range options.Writers {
		w.running.Go(func() {
			writer := Writer{Number: number, Rand: rand.New(rand.NewPCG(uint64(options.Seed), uint64(number)))}
			for ; ctx.Err() == nil; writer.Round++ {
				bounded, cancel := context.WithTimeout(ctx, options.Timeout)
				round(bounded, writer)
				cancel()
				select {
				case <-ctx.Done():
				case <-time.After(time.Duration(writer.Rand.Int64N(int64(options.Pause) + 1))):
				}
			}
		})
	}
	return w
}

// Stop cancels the rounds that are under way, and waits for them.
func (w *Writers) Stop() {
	w.cancel()
	w.running.Wait()
}
