package explore

import (
	"context"
	"crypto/sha256"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/ledger"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/runtime/runner"
)

// fingerprintOf returns what the runs of a config depend on. Its workloads must not have been narrowed.
func fingerprintOf(ctx context.Context, c *config.Config, o Options) ledger.Fingerprint {
	var f ledger.Fingerprint
	add := func(name, hash string) { f = append(f, ledger.Input{Name: name, Hash: hash}) }
	self, _ := os.Executable() // Without it, only an upgrade of racelab goes unnoticed.
	add("the config", hashOfFile(c.Path))
	add("racelab itself", hashOfFile(self))
	add("the choice of a cluster", hashOf(o.Kubeconfig))
	// A chart may draw new keys and certificates each time.
	add("a manifest", hashOf(history.ValueOf(slices.DeleteFunc(slices.Clone(c.Manifests), func(o manifests.Object) bool {
		return o.GetKind() == "Secret" || o.HasWebhooks() && !o.IsCRD()
	})).String()))
	if c.Postgres != nil {
		for _, script := range c.Postgres.Init {
			add("the script "+filepath.Base(script.Path), hashOf(script.SQL))
		}
	}
	commands := c.OtherCommands()
	for _, w := range c.Workloads {
		add("the workload "+w.Name, plan.Key(w.Steps))
		for _, step := range w.Steps {
			for _, branch := range step.Branches() {
				if branch.Exec != nil {
					commands = append(commands, branch.Exec.Command)
				}
			}
		}
	}
	for _, actor := range c.Actors() {
		if actor.Image == "" {
			commands = append(commands, actor.Command)
		} else if id, err := runner.ImageID(ctx, actor.Image); err == nil { // The run reports an image that is not there.
			add("the image "+actor.Image, id)
		}
	}
	for _, name := range c.ImageNames() {
		if file := c.Cluster.Images[name].File; file != "" { // One of the two is an error, the same each time.
			add("the image "+name, hashOf(hashOfFile(file)+hashOfFile(filepath.Join(file, "index.json"))))
		}
	}
	for _, file := range filesOf(c, commands) {
		add("the program "+filepath.Base(file), hashOfFile(file))
	}
	return f
}

// filesOf returns the programs of some commands, and the scripts among their arguments.
func filesOf(c *config.Config, commands []plan.Command) (files []string) {
	for _, command := range commands {
		if path, err := c.Program(command); err == nil { // The run reports one that is not there.
			files = append(files, path)
		}
		for _, word := range command.Words[1:] {
			path := filepath.Join(filepath.Dir(c.Path), word)
			if info, err := os.Stat(path); err == nil && info.Mode().IsRegular() && !strings.HasPrefix(word, "-") {
				files = append(files, path)
			}
		}
	}
	slices.Sort(files)
	return slices.Compact(files)
}

func hashOf(text string) string { return fmt.Sprintf("%.16x", sha256.Sum256([]byte(text))) }

// hashOfFile returns the error in place of the hash of a file that cannot be read.
func hashOfFile(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return err.Error()
	}
	return fmt.Sprintf("%.16x", hash.Sum(nil))
}
