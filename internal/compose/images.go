package compose

import (
	"cmp"
	"context"
	"path/filepath"
	"strings"

	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/server/pgserver"
)

const operatorsModule = "fixtures/operators"

// images is what was built for the stack.
type images struct {
	// variables name the images to docker-compose.yml.
	variables []string
	// nettool is the path of the health probe, which every container mounts.
	nettool  string
	postgres pgserver.Installation
}

// build packs the same images as the docker runtime does.
func (s *Stack) build(ctx context.Context) (built images, err error) {
	cache, err := binaries.OpenCache(s.Progress)
	if err != nil {
		return built, err
	}
	platform, err := runner.PlatformOf(ctx, runner.Docker)
	if err != nil {
		return built, err
	}
	if built.nettool, err = cache.BuildLocal(ctx, "nettool", s.Checkout, "./internal/compose/nettool", platform); err != nil {
		return built, err
	}
	if err := built.pack(ctx, cache, runner.Spec{Binary: built.nettool}); err != nil {
		return built, err
	}
	names := []string{"toxiproxy", "etcd", "kube-apiserver", "allocator", "offload", "scale", "rolling"}
	if err := cache.Fill(ctx, pinsAmong(names), platform); err != nil {
		return built, err
	}
	for _, name := range names {
		var path string
		if pin, findErr := binaries.Find(name, ""); findErr == nil {
			path, err = cache.Build(ctx, pin, platform)
		} else {
			path, err = cache.BuildLocal(ctx, name, filepath.Join(s.Checkout, operatorsModule), "./"+name, platform)
		}
		if err == nil {
			err = built.pack(ctx, cache, runner.Spec{Binary: path})
		}
		if err != nil {
			return built, err
		}
	}
	return built, built.packPostgres(ctx, cache)
}

func pinsAmong(names []string) (pins []binaries.Pin) {
	for _, name := range names {
		if pin, findErr := binaries.Find(name, ""); findErr == nil {
			pins = append(pins, pin)
		}
	}
	return pins
}

func (i *images) pack(ctx context.Context, cache *binaries.Cache, spec runner.Spec) error {
	image, _, err := runner.Pack(ctx, cache, spec)
	name := strings.ToUpper(strings.ReplaceAll(filepath.Base(spec.Binary), "-", "_"))
	i.variables = append(i.variables, "RACELAB_COMPOSE_"+name+"="+image)
	return err
}

func (i *images) packPostgres(ctx context.Context, cache *binaries.Cache) (err error) {
	if i.postgres, err = pgserver.Find(ctx, cache, runner.Docker); err != nil {
		return err
	}
	// The official image's entry point takes the command "postgres".
	i.variables = append(i.variables, "RACELAB_COMPOSE_POSTGRES_COMMAND="+cmp.Or(i.postgres.Binary, "postgres"))
	if i.postgres.Image != "" {
		i.variables = append(i.variables, "RACELAB_COMPOSE_POSTGRES="+i.postgres.Image)
		return nil
	}
	beside, err := i.postgres.Needs(ctx)
	if err != nil {
		return err
	}
	return i.pack(ctx, cache, runner.Spec{Binary: i.postgres.Binary, Beside: beside})
}
