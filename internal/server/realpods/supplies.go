package realpods

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/node"
)

// Supplies are what the runs of one exploration share. It is safe for concurrent use.
type Supplies struct {
	Programs node.Programs

	unpacker node.Images
	sources  map[string]node.Source

	fetching sync.Mutex
	images   map[string]fetched

	mu sync.Mutex
	// unheeded has the fields that a pod has set, and that have no effect here.
	unheeded map[string]bool
}

type fetched struct {
	node.Image
	err error
}

// NewSupplies gets the programs. sources has those of some images, by the names that pods use.
func NewSupplies(ctx context.Context, cache *binaries.Cache, sources map[string]node.Source) (*Supplies, error) {
	programs, err := node.GetPrograms(ctx, cache)
	if err != nil {
		return nil, err
	}
	return &Supplies{
		Programs: programs, unpacker: node.Images{Cache: cache, Program: programs.Node}, sources: sources,
		images: map[string]fetched{}, unheeded: map[string]bool{},
	}, nil
}

// ImageError is an image that cannot be had.
type ImageError struct {
	Name string
	Err  error
}

func (e ImageError) Error() string {
	return fmt.Sprintf("a pod needs the image %s: %v\nBuild or pull it, or say where it is:\n  cluster: {images: {%[1]q: {from: FILE.tar}}}", e.Name, e.Err)
}

func (e ImageError) Unwrap() error { return e.Err }

// Image asks for each only once, so that a tag means the same in every run. It asks a registry only if mayPull is set.
func (s *Supplies) Image(ctx context.Context, name string, mayPull bool) (node.Image, error) {
	s.fetching.Lock()
	defer s.fetching.Unlock()
	if known, isKnown := s.images[name]; isKnown {
		return known.Image, known.err
	}
	source := s.sources[name]
	source.IsLocal = !mayPull
	image, err := s.unpacker.Get(ctx, name, source)
	if ctx.Err() != nil {
		return image, context.Cause(ctx)
	} else if err != nil {
		err = ImageError{name, err}
	}
	if err == nil || mayPull {
		s.images[name] = fetched{image, err}
	}
	return image, err
}

func (s *Supplies) noteUnheeded(fields []string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, field := range fields {
		s.unheeded[field] = true
	}
}

// Unheeded lists the fields that pods have set so far, and that have no effect here.
func (s *Supplies) Unheeded() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Sorted(maps.Keys(s.unheeded))
}
