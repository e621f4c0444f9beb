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
	// exact are asked for by release. For one of usual, a binary that the user names will do.
	exact, usual []binaries.Pin
	postgres     bool
	realPods     bool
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
				wanted = exploreNeeds(c)
				if c.InContainer() {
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
	wanted := needs{postgres: true}
	for _, pin := range binaries.Catalog() {
		switch {
		case pin.Extended && !extended:
		case pin.Name == "etcd":
			wanted.exact = append(wanted.exact, pin)
		default:
			wanted.usual = append(wanted.usual, pin)
		}
	}
	return wanted
}

func exploreNeeds(c *config.Config) needs {
	wanted := needs{postgres: c.Postgres != nil, realPods: c.HasRealPods()}
	for _, name := range append(c.Servers(), "toxiproxy") {
		pin, _ := binaries.Find(name, "") // Each is in the catalog.
		wanted.usual = append(wanted.usual, pin)
	}
	for _, release := range etcdReleases(c.Etcd) {
		pin, _ := binaries.Find("etcd", release) // The config accepts only a pinned one.
		wanted.exact = append(wanted.exact, pin)
	}
	return wanted
}

// etcdReleases returns the release that a config names, and the one from which etcd-failure upgrades a cluster.
func etcdReleases(etcd *config.Etcd) (releases []string) {
	if etcd == nil {
		return nil
	}
	if etcd.Release != "" {
		releases = append(releases, string(etcd.Release))
	}
	if previous := etcd.Release.Previous(); etcd.Members > 1 && previous != "" {
		releases = append(releases, previous)
	}
	return releases
}

func (n needs) build(ctx context.Context, options fixtures.HostOptions) error {
	var programs []fixtures.Program
	for _, pin := range n.exact {
		programs = append(programs, fixtures.Stock(pin.Name, pin.Release))
	}
	for _, pin := range n.usual {
		programs = append(programs, fixtures.Stock(pin.Name, ""))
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
	for _, pin := range slices.Concat(n.exact, n.usual) {
		fmt.Fprintln(hash, pin, pin.Key(platform))
	}
	if n.realPods {
		fmt.Fprintln(hash, binaries.Runc.Key(platform), binaries.LabNode.Key(platform))
	}
	return fmt.Sprintf("racelab-%s-%x", platform, hash.Sum(nil)[:8])
}
