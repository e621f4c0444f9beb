package binaries

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
)

// The cover tool reads its files from the disk, and knows no overlay. So the tools run
// through this script, which gives that one the added file in place of its name.
const overlayScript = `case "$1" in */cover)
	for word; do
		shift
		[ "$word" = "$RACELAB_ADDED" ] && word=$RACELAB_ADDED_FROM
		set -- "$@" "$word"
	done
esac
exec "$@"
`

// Addition is a package that is linked into a program, although its source does not import it.
type Addition struct {
	// ImportPath must be directly below that of the main package's folder.
	ImportPath string
	Source     string
}

// BuildCovered is [Cache.BuildMain] with -cover for some packages, and with an addition. It writes nothing into the source's folders.
func (c *Cache) BuildCovered(ctx context.Context, main string, platform Platform, packages []string, added Addition) (string, error) {
	dir, pkg := SplitMain(main)
	name := filepath.Base(dir)
	path := c.LocalPath(name, dir, pkg+" -cover", platform)
	unlock, err := c.Lock(ctx, filepath.Base(filepath.Dir(path)))
	if err != nil {
		return "", err
	}
	defer unlock()
	defer c.report("building "+name, slowBuild)()

	kept := func(file string) string { return filepath.Join(filepath.Dir(path), ".overlay", file) }
	importer := filepath.Join(dir, "racelab_addition.go")
	overlay, err := json.Marshal(struct{ Replace map[string]string }{map[string]string{
		importer: kept("importer.go"), filepath.Join(dir, filepath.Base(added.ImportPath), "added.go"): kept("added.go"),
	}})
	err = errors.Join(err, os.MkdirAll(kept(""), 0o755))
	for file, text := range map[string]string{
		"importer.go": fmt.Sprintf("package main\n\nimport _ %q\n", added.ImportPath), "added.go": added.Source, "overlay.json": string(overlay), "tool.sh": overlayScript,
	} {
		err = errors.Join(err, os.WriteFile(kept(file), []byte(text), 0o644))
	}
	if err != nil {
		return "", err
	}
	args := []string{"-cover", "-covermode=atomic", "-coverpkg=" + strings.Join(packages, ","), "-overlay=" + kept("overlay.json"), `-toolexec=sh "` + kept("tool.sh") + `"`, pkg}
	if pkg != "." {
		args = append(args, filepath.Base(importer))
	}
	if err := compile(ctx, dir, args, "", path, platform, usersWorkspace(), "RACELAB_ADDED="+importer, "RACELAB_ADDED_FROM="+kept("importer.go")); err != nil {
		return "", err
	}
	return path, checkMain(path, main)
}

// GoFor runs the go command as [Cache.BuildMain] does for a main package, and returns what it prints.
func GoFor(ctx context.Context, main string, platform Platform, args ...string) (string, error) {
	dir, _ := SplitMain(main)
	return runGo(ctx, dir, append(platform.buildEnv(), usersWorkspace()), args...)
}
