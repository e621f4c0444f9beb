package main

import (
	"cmp"
	"context"
	"crypto/sha256"
	"fmt"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/node"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/server/pgserver"
)

// needs is what a run will start.
type needs struct {
	pins     []binaries.Pin
	postgres bool
	realPods bool
	// exactEtcd is set if the run asks for etcd by release, as scenarios do.
	exactEtcd bool
}

func newPrepareCommand() *cobra.Command {
	var runtime, file string
	var extended, keyOnly bool
	cmd := &cobra.Command{
		Use:   "prepare",
		Short: "Download or build the servers ahead of time, and print a cache key",
		Long: `Prepare puts the servers that the default scenarios need into the cache, which
RACELAB_CACHE moves. It downloads the official binaries, and builds what it
cannot download. RACELAB_SERVERS=download or source allows only one of the two,
and RACELAB_MIRROR names a mirror.

Progress goes to standard error. Standard output gets one line: a key that
changes whenever the servers' releases or platform do, for a CI cache.`,
		Example: "  racelab prepare --key\n  racelab prepare --extended\n  racelab prepare -f racelab.yaml",
		Args:    cobra.NoArgs,
		RunE: func(cmd *cobra.Command, _ []string) error {
			ctx := cmd.Context()
			if !cmd.Flags().Changed("runtime") {
				runtime = cmp.Or(os.Getenv("RACELAB_RUNTIME"), runtime)
			}
			wanted := scenarioNeeds(extended)
			if file != "" {
				c, err := config.Outline(file)
				if err == nil && !keyOnly { // This gets helm, if a chart needs it.
					c, err = config.Load(ctx, file, cmd.ErrOrStderr())
				}
				if err != nil {
					return err
				}
				if wanted = exploreNeeds(c); c.InContainer() {
					runtime = runner.Docker
				}
			}
			chosen, _, err := runner.Choose(ctx, runtime)
			if err != nil {
				return err
			}
			platform, err := runner.PlatformOf(ctx, chosen)
			if err != nil {
				return err
			}
			if !keyOnly {
				if err := wanted.build(ctx, fixtures.HostOptions{Runtime: chosen, Progress: cmd.ErrOrStderr()}); err != nil {
					return err
				}
			}
			fmt.Fprintln(cmd.OutOrStdout(), wanted.key(platform))
			return nil
		},
	}
	cmd.Flags().StringVar(&runtime, "runtime", runner.Auto, "the runtime to prepare for: auto, docker or process; RACELAB_RUNTIME sets it too")
	cmd.Flags().StringVarP(&file, "file", "f", "", "get what this racelab.yaml needs instead")
	cmd.Flags().BoolVar(&extended, "extended", false, "also get what the extended scenarios need")
	cmd.Flags().BoolVar(&keyOnly, "key", false, "print the key, and get nothing")
	return cmd
}

func scenarioNeeds(extended bool) needs {
	pins := slices.DeleteFunc(binaries.Catalog(), func(pin binaries.Pin) bool { return pin.Extended && !extended })
	return needs{pins: pins, postgres: true, exactEtcd: true}
}

func exploreNeeds(c *config.Config) needs {
	wanted := needs{postgres: c.Postgres != nil, realPods: c.HasRealPods()}
	for _, name := range append(c.Servers(), "toxiproxy") {
		pin, _ := binaries.Find(name, "") // Each is in the catalog.
		wanted.pins = append(wanted.pins, pin)
	}
	return wanted
}

func (n needs) build(ctx context.Context, options fixtures.HostOptions) error {
	programs := make([]fixtures.Program, len(n.pins))
	for i, pin := range n.pins {
		// Where no release is asked for, a binary that the user names will do.
		if programs[i] = fixtures.Stock(pin.Name, ""); n.exactEtcd && pin.Name == "etcd" {
			programs[i] = fixtures.Stock(pin.Name, pin.Release)
		}
	}
	if err := fixtures.Prepare(ctx, options, programs...); err != nil {
		return err
	}
	cache, err := binaries.OpenCache(options.Progress)
	if err == nil && n.realPods {
		_, err = node.GetPrograms(ctx, cache)
	}
	if err != nil || !n.postgres {
		return err
	}
	_, err = pgserver.Find(ctx, cache, options.Runtime)
	return err
}

func (n needs) key(platform binaries.Platform) string {
	hash := sha256.New()
	for _, pin := range n.pins {
		fmt.Fprintln(hash, pin, pin.Key(platform))
	}
	if n.realPods {
		fmt.Fprintln(hash, binaries.Runc.Key(platform), binaries.LabNode.Key(platform))
	}
	return fmt.Sprintf("racelab-%s-%x", platform, hash.Sum(nil)[:8])
}
