package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"text/tabwriter"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/netns"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/server/pgserver"
	"github.com/racelab/racelab/internal/terminal"
)

// condition is how one thing that a run needs was found.
type condition string

const (
	found condition = "ok"
	// absent is something that a run builds, fetches or does without.
	absent condition = "absent"
	// broken is something that stops a run.
	broken condition = "PROBLEM"
)

type diagnosis struct {
	condition   condition
	thing, text string
}

func newDoctorCommand() *cobra.Command {
	return &cobra.Command{
		Use:   "doctor",
		Short: "Say what was found on this machine, and what to do about the rest",
		Long: `Doctor looks for Go, Docker, Postgres, network namespaces and the cached binaries.
It builds nothing, starts no server, and exits 2 only for a problem that would stop a run.`,
		Args: cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			var status error
			table := tabwriter.NewWriter(cmd.OutOrStdout(), 0, 0, 2, ' ', 0)
			for _, d := range diagnose(cmd.Context()) {
				fmt.Fprintf(table, "%s\t%s\t%s\n", d.condition, d.thing, terminal.Printable(d.text))
				if d.condition == broken {
					status = exitUndecided
				}
			}
			if err := table.Flush(); err != nil {
				return err
			}
			return status
		},
	}
}

func diagnose(ctx context.Context) []diagnosis {
	docker, platform := diagnoseDocker(ctx)
	all := []diagnosis{diagnoseGo(ctx), docker, diagnosePostgres(ctx), diagnoseNamespaces(netns.Available())}
	cache, err := binaries.OpenCache(nil)
	if err != nil {
		return append(all, diagnosis{broken, "cache", err.Error()})
	}
	if err := writable(cache.Dir); err != nil {
		return append(all, diagnosis{broken, "cache", err.Error() + "; set RACELAB_CACHE to a folder that you can write"})
	}
	all = append(all, diagnosis{found, "cache", cache.Dir})
	for _, pin := range binaries.Catalog() {
		all = append(all, diagnosePin(cache, pin, platform))
	}
	return all
}

func diagnoseGo(ctx context.Context) diagnosis {
	said, err := exec.CommandContext(ctx, "go", "env", "GOVERSION").Output()
	if err != nil {
		return diagnosis{absent, "Go", "install Go 1.26 to build any server that cannot be downloaded: " + err.Error()}
	}
	return diagnosis{found, "Go", strings.TrimSpace(string(said))}
}

// diagnoseDocker also returns the platform of the default runtime.
func diagnoseDocker(ctx context.Context) (diagnosis, binaries.Platform) {
	engine, err := runner.EngineVersion(ctx)
	var platform binaries.Platform
	if err == nil {
		platform, err = runner.PlatformOf(ctx, runner.Docker)
	}
	if err != nil {
		return diagnosis{absent, "Docker", "no engine answers, so servers run as child processes; start one to use containers: " + err.Error()}, binaries.Native()
	}
	return diagnosis{found, "Docker", fmt.Sprintf("engine %s (%s), so servers run in containers by default", engine, platform)}, platform
}

func diagnosePostgres(ctx context.Context) diagnosis {
	server, err := pgserver.Installed(ctx)
	switch {
	case err == nil:
		return diagnosis{found, "Postgres", server.Version + " at " + server.Binary}
	case os.Getenv("RACELAB_POSTGRES_BINARY") != "":
		return diagnosis{broken, "Postgres", "correct or unset RACELAB_POSTGRES_BINARY: " + err.Error()}
	}
	return diagnosis{absent, "Postgres", "none is installed, so a run pulls the official image or downloads a server; or " + pgserver.Advice}
}

func diagnoseNamespaces(problem error) diagnosis {
	const thing = "namespaces"
	switch {
	case problem == nil:
		return diagnosis{found, thing, "each plan of explore gets a network with no route out"}
	case runtime.GOOS == "linux":
		return diagnosis{absent, thing, "to explore with Kubernetes, allow user namespaces, or set container: true or network: host: " + problem.Error()}
	}
	return diagnosis{absent, thing, "programs that are not in containers use this machine's network: " + problem.Error()}
}

func diagnosePin(cache *binaries.Cache, pin binaries.Pin, platform binaries.Platform) diagnosis {
	if standard, _ := binaries.Find(pin.Name, ""); standard == pin {
		if named := binaries.SubstituteFor(pin.Name, platform); named.From != "" {
			return diagnoseSubstitute(pin.Name, named)
		}
	}
	path, intact := cache.Path(pin, platform)
	if intact {
		return diagnosis{found, pin.String(), "cached"}
	}
	state, command := "not built yet", "racelab prepare"
	way := "built"
	if cache.Downloads(pin, platform) {
		state, way = "not downloaded yet", "downloaded"
	}
	if _, err := os.Stat(path); err == nil {
		state = "damaged"
	}
	if pin.Extended {
		command += " --extended"
	}
	return diagnosis{absent, pin.String(), state + "; it is " + way + " on first use, or now by: " + command}
}

func diagnoseSubstitute(name string, named binaries.Substitute) diagnosis {
	if named.Image != "" {
		return diagnosis{found, name, named.Image + ", from " + named.From}
	}
	if _, err := exec.LookPath(named.Path); err != nil {
		return diagnosis{broken, name, "correct or unset " + named.From + ": " + err.Error()}
	}
	return diagnosis{found, name, named.Path + ", from " + named.From}
}

// writable tries the folder, or the nearest one above it that exists.
func writable(dir string) error {
	probe, err := os.MkdirTemp(dir, "doctor-")
	if errors.Is(err, fs.ErrNotExist) && filepath.Dir(dir) != dir {
		return writable(filepath.Dir(dir))
	}
	if err != nil {
		return err
	}
	return os.Remove(probe)
}
