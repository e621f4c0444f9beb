package reports

import (
	"context"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"

	"github.com/racelab/racelab/internal/output"
)

// copies lists the files that a merge brings into out, before it touches any.
type copies struct {
	out   string
	files []fileCopy
	taken map[string]bool
	// plans has each plan's new path, by its folder and its path there.
	plans map[[2]string]string
}

// fileCopy goes from a path under dir to one under the output folder.
type fileCopy struct{ dir, from, to string }

// addHistory lists a history, its later checks and the logs of its processes, and returns its new path.
func (c *copies) addHistory(dir, name string) (string, error) {
	if name == "" || sameFile(dir, c.out) {
		return name, nil
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return "", err
	}
	defer root.Close()
	logs, err := output.Logs(root, name)
	target := c.freePath(name)
	for _, from := range append([]string{name, path.Join(path.Dir(name), output.LaterChecksFile)}, logs...) {
		c.files = append(c.files, fileCopy{dir, from, path.Join(path.Dir(target), path.Base(from))})
	}
	return target, err
}

// addPlan lists a plan once, and returns its new path.
func (c *copies) addPlan(dir, name string) string {
	if name == "" || sameFile(dir, c.out) {
		return name
	}
	source := [2]string{dir, name}
	if c.plans[source] == "" {
		c.plans[source] = c.freePath(name)
		c.files = append(c.files, fileCopy{dir, name, c.plans[source]})
	}
	return c.plans[source]
}

// freePath returns name or, if another run has it, the same file in a numbered
// folder.
func (c *copies) freePath(name string) string {
	free := path.Clean(name)
	for n := 2; c.taken[free]; n++ {
		free = fmt.Sprintf("%s~%d/%s", strings.TrimPrefix(path.Dir(name), "."), n, path.Base(name))
	}
	c.taken[free] = true
	return free
}

func (c *copies) targets() []string {
	var names []string
	for _, file := range c.files {
		names = append(names, file.to)
	}
	return names
}

// make passes over a file that a crashed run never wrote. The scenario's page
// says that it is missing.
func (c *copies) make(ctx context.Context) error {
	for _, file := range c.files {
		if err := context.Cause(ctx); err != nil {
			return err
		}
		source, err := os.OpenInRoot(file.dir, file.from)
		if errors.Is(err, fs.ErrNotExist) {
			continue
		}
		if err == nil {
			err = errors.Join(replaceFile(filepath.Join(c.out, file.to), func(w io.Writer) error {
				_, err := io.Copy(w, source)
				return err
			}), source.Close())
		}
		if err != nil {
			return fmt.Errorf("copy %s from %s: %w", file.from, file.dir, err)
		}
	}
	return nil
}
