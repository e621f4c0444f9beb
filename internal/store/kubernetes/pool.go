// Package kubernetes gives each run of a plan a Kubernetes cluster in which it sees
// no other run: a namespace of a shared control plane, a control plane to itself,
// or a namespace of the user's existing cluster.
package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/server/realpods"
)

// Pool holds the control planes of one exploration. It is safe for concurrent use.
type Pool struct {
	host      *fixtures.Host
	config    *config.Config
	logDir    string
	addresses addresses
	// existing is set if the user's cluster serves instead.
	existing *existing
	// supplies is set if pods are real.
	supplies *realpods.Supplies

	// startsAlone tells that no run can share a control plane.
	startsAlone atomic.Bool

	started atomic.Int32
	slots   *slots

	sharedMu sync.Mutex
	shared   *controlPlane

	mu   sync.Mutex
	idle []*controlPlane
}

// NewPool starts control planes as they are needed: one to share, and others for exclusive
// sessions. Of those it allows one at first, and so many after [Pool.Widen].
func NewPool(host *fixtures.Host, c *config.Config, logDir string, exclusive int) *Pool {
	return &Pool{host: host, config: c, logDir: logDir, addresses: onLoopback, slots: newSlots(exclusive, max(exclusive, min(2*exclusive, mostPlanes)))}
}

// Widen is for a search whose own workloads need exclusive sessions, or that has some which cannot wait.
func (p *Pool) Widen() { p.slots.widen() }

// Exclusive is how many exclusive sessions can go on at once.
func (p *Pool) Exclusive() int { return p.slots.size() }

func (p *Pool) nextLogDir() string {
	return filepath.Join(p.logDir, fmt.Sprint("control-plane-", p.started.Add(1)))
}

func (p *Pool) sharedPlane(ctx context.Context) (_ *controlPlane, err error) {
	p.sharedMu.Lock()
	defer p.sharedMu.Unlock()
	if p.shared == nil {
		p.shared, err = p.takeIdleOrStart(ctx, false)
	}
	return p.shared, err
}

func (p *Pool) takeIdleOrStart(ctx context.Context, withParts bool) (*controlPlane, error) {
	p.mu.Lock()
	for i, plane := range slices.Backward(p.idle) {
		if (plane.second != nil) == withParts {
			defer p.mu.Unlock()
			p.idle = slices.Delete(p.idle, i, i+1)
			return plane, nil
		}
	}
	p.mu.Unlock()
	return p.startPlane(ctx, withParts)
}

// release keeps a control plane only if it can be brought back to how it started.
func (p *Pool) release(ctx context.Context, used *controlPlane, dirty bool) error {
	if dirty || used.site.Err() != nil || ctx.Err() != nil || used.reset(ctx) != nil {
		return used.site.Close(ctx)
	}
	p.mu.Lock()
	defer p.mu.Unlock()
	p.idle = append(p.idle, used)
	return nil
}

// Close ends the control planes, or removes what was installed in an existing
// cluster, and names the writes that were kept from it. Every session must be closed.
func (p *Pool) Close(ctx context.Context) error {
	var err error
	if p.existing != nil {
		err = p.existing.close(ctx)
	}
	for _, running := range append(p.idle, p.shared) {
		if running != nil {
			err = errors.Join(err, running.site.Close(ctx))
		}
	}
	return err
}
