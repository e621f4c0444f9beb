package http

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"k8s.io/apimachinery/pkg/util/wait"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store/model"
)

const (
	// pollPeriod is how often the state is read between calls, for what a service does later.
	pollPeriod    = 100 * time.Millisecond
	stateTimeout  = 30 * time.Second
	maxStateBytes = 8 << 20
)

// observer turns a service's calls and its state into events. It is safe for concurrent use.
type observer struct {
	store    string
	recorder *history.Recorder
	// fetch is nil unless the service shows its state.
	fetch       func(context.Context) ([]byte, error)
	credentials credentials
	said        vocabulary
	// changes counts those of the state that were recorded.
	changes atomic.Int64

	// mu keeps readings in order.
	mu     sync.Mutex
	layout layout
	items  map[string]history.Value
	// made has, for each item that was ever seen, whether the service chose its name.
	made map[model.ServiceKey]bool
}

func newObserver(store string, recorder *history.Recorder) *observer {
	return &observer{store: store, recorder: recorder, made: map[model.ServiceKey]bool{}}
}

// observe records the state, and goes on doing so until the session is closed.
func (s *session) observe(ctx context.Context, c *config.Config) error {
	if s.service.State == "" {
		return nil
	}
	s.observer.fetch = s.fetchState
	if err := s.observer.read(ctx); err != nil {
		return err
	}
	if err := s.observer.checkStill(ctx, c.IgnoreRules()); err != nil {
		return err
	}
	life, stop := s.site.Context(context.WithoutCancel(ctx))
	var polling sync.WaitGroup
	polling.Go(func() {
		// If a reading fails, so does the Sync that comes before any verdict of a wrong state.
		wait.UntilWithContext(life, func(ctx context.Context) { _ = s.observer.read(ctx) }, pollPeriod)
	})
	s.stopPolling = func() {
		stop()
		polling.Wait()
	}
	return nil
}

func (s *session) fetchState(ctx context.Context) ([]byte, error) {
	ctx, cancel := context.WithTimeout(ctx, stateTimeout)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, "http://"+s.address+s.service.State, nil)
	if err != nil {
		return nil, err
	}
	request.Header.Set("Accept", "application/json")
	response, err := (&http.Client{Transport: s.transport}).Do(request)
	if err != nil {
		return nil, err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(io.LimitReader(response.Body, maxStateBytes+1))
	switch {
	case err != nil:
		return nil, err
	case response.StatusCode != http.StatusOK:
		return nil, fmt.Errorf("GET %s gives %s", s.service.State, response.Status)
	case len(body) > maxStateBytes:
		return nil, fmt.Errorf("GET %s gives more than %d MiB", s.service.State, maxStateBytes>>20)
	case !json.Valid(body):
		return nil, fmt.Errorf("GET %s gives no JSON, but %.60q", s.service.State, history.RedactText(string(body)))
	}
	return body, nil
}

// checkStill refuses a state that changes by being read, for which the operator would get the blame.
func (o *observer) checkStill(ctx context.Context, ignore []state.Rule) error {
	run, first := state.NewRun(state.Setting{}), o.items
	for key, value := range first {
		run.Apply(history.Change{Store: o.store, Record: history.Record{Key: key, Value: value}})
	}
	if err := o.read(ctx); err != nil {
		return err
	}
	for _, record := range difference(first, o.items) {
		if touched := run.Touches(history.Change{Store: o.store, Record: record}, ignore); touched != "" {
			return fmt.Errorf("changes %s although nobody calls it; leave that out of its state, or add it to ignore", touched)
		}
	}
	return nil
}

// read records how the state differs from the last reading.
func (o *observer) read(ctx context.Context) error {
	if o.fetch == nil {
		return nil
	}
	o.mu.Lock()
	defer o.mu.Unlock()
	body, err := o.fetch(ctx)
	if err != nil {
		return fmt.Errorf("does not show its state: %w", err)
	}
	isFirst, items := o.items == nil, map[string]history.Value{}
	for _, found := range o.layout.split(decode(body)) {
		// What is there at first is the same in every run, or else learnt as varying.
		found.Made = found.Made || !found.isFixed && o.isMade(found.ServiceKey, !isFirst)
		found.Name = o.credentials.hide(found.Name)
		for items[found.String()] != nil {
			found.Copy++
		}
		items[found.String()] = history.ValueOf(o.credentials.hideIn(found.value))
	}
	for _, record := range difference(o.items, items) {
		o.recorder.Add(history.Event{Change: &history.Change{Store: o.store, Record: record}})
		o.changes.Add(1)
	}
	o.items = items
	return nil
}

// isMade decides once for each item, since a client says an id too when it has been told it.
func (o *observer) isMade(key model.ServiceKey, mayBe bool) bool {
	if _, decided := o.made[key]; !decided {
		o.made[key] = mayBe && mayBeID(key.Name) && !o.said.names(key)
	}
	return o.made[key]
}

// noteID records an id in a reply, unless the state or a client has named it.
func (o *observer) noteID(key model.ServiceKey) {
	o.mu.Lock()
	defer o.mu.Unlock()
	for known := range o.made {
		if known.Name == key.Name {
			return
		}
	}
	key.Made = o.isMade(key, true)
	if key.Made {
		key.Name = o.credentials.hide(key.Name)
		o.recorder.Add(history.Event{Change: &history.Change{Store: o.store, Record: history.Record{Key: key.String()}}})
	}
}

// difference has the deletions first, so that a replacement never looks like a duplicate.
func difference(before, after map[string]history.Value) []history.Record {
	var records []history.Record
	for _, key := range slices.Sorted(maps.Keys(before)) {
		if after[key] == nil {
			records = append(records, history.Record{Key: key, Deleted: true})
		}
	}
	for _, key := range slices.Sorted(maps.Keys(after)) {
		if !bytes.Equal(before[key], after[key]) {
			records = append(records, history.Record{Key: key, Value: after[key]})
		}
	}
	return records
}

// decode returns nil for what is no JSON.
func decode(data []byte) (tree any) {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	if decoder.Decode(&tree) != nil || decoder.More() {
		return nil
	}
	return tree
}
