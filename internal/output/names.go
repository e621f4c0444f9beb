package output

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	resultsFile = "results.json"
	junitFile   = "junit.xml"
	indexFile   = "index.html"
	sarifFile   = "results.sarif"
	ginkgoFile  = "ginkgo.log"
	benchFile   = "bench.json"
	logsDir     = "_logs"
	historyFile = "history.jsonl"
)

const (
	// ReplayDir is the default output folder of a replay, within that of an exploration.
	ReplayDir = "_replay"
	// RunsDir has the runs of an exploration that stand for no plan, and what they all depend on.
	RunsDir = "_runs"
	// LaterChecksFile lies beside a history, if later runs made further checks of it possible.
	LaterChecksFile = "later-checks.json"
)

var (
	// always is what any run may write at the top of its folder.
	always = []string{resultsFile, junitFile, indexFile, sarifFile, logsDir, RunsDir}
	// scenarioFile matches what a run writes in RACE/SCHEDULE/SUBJECT or
	// WORKLOAD/PATTERN/N, and the logs of shared servers.
	scenarioFile = regexp.MustCompile(`(?i)^(([^/]+/){3,}(history\.(jsonl|html|porcupine\.html)|plan\.yaml|run\.json|later-checks\.json|[^/]+\.log)|` +
		`([^/]+/){3,}testdata/[^/]+_test\.go|_logs/[^/]+/[^/]+\.log|_runs/(inputs|functions)\.json)$`)
)

// Reserved reports whether a workload's folder of that name would collide with
// one of racelab's own files or folders, on any file system.
func Reserved(name string) bool {
	// Windows drops the dots and spaces at a name's end, and reports are unpacked there.
	name = strings.TrimRight(name, ". ")
	return slices.ContainsFunc(slices.Concat(always, []string{recordFile, ReplayDir, ginkgoFile, benchFile}), func(own string) bool {
		return strings.EqualFold(name, own)
	})
}

// claimed is the sorted list of paths that a run writes. "." is any workload.
type claimed []string

func cleanNames(given []string) (claimed, error) {
	names := slices.Clone(always)
	for _, name := range given {
		if !filepath.IsLocal(name) {
			return nil, fmt.Errorf("%q lies outside the output folder", name)
		}
		names = append(names, path.Clean(filepath.ToSlash(name)))
	}
	if len(given) == 0 {
		names = append(names, ".")
	}
	slices.Sort(names)
	return slices.Compact(names), nil
}

func (c claimed) has(name string) bool {
	_, found := slices.BinarySearch(c, name)
	return found
}

// reach reports whether the run writes at or below a path.
func (c claimed) reach(top string) bool {
	return slices.ContainsFunc(c, func(name string) bool { return name == top || strings.HasPrefix(name, top+"/") })
}

// cover reports whether the run may write a file that [Folder.walk] found.
func (c claimed) cover(name string) bool { return c.has(name) || scenarioFile.MatchString(name) }

// walk visits all but the folders at and below the names. It follows no link:
// one on the way to a name is visited instead. On a file system that ignores
// case, paths begin as they are spelt in names.
func (f *Folder) walk(names claimed, visit func(name string, mode fs.FileMode) error) error {
	for _, name := range names {
		name, info, err := f.descend(name)
		switch {
		case errors.Is(err, fs.ErrNotExist):
			continue
		case err != nil:
		case info.IsDir():
			err = f.walkDir(name, visit)
		default:
			err = visit(name, info.Mode())
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (f *Folder) walkDir(top string, visit func(name string, mode fs.FileMode) error) error {
	return fs.WalkDir(f.root.FS(), top, func(name string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil:
			return fmt.Errorf("%s: %w", f.root.Name(), err)
		case !entry.IsDir():
			return visit(name, entry.Type())
		case top == "." && name != top && (name == ReplayDir || f.isOutput(name)):
			return fs.SkipDir
		}
		return nil
	})
}

// descend goes towards name, and stops there or at what is not a folder.
func (f *Folder) descend(name string) (reached string, info fs.FileInfo, err error) {
	for part := range strings.SplitSeq(name, "/") {
		reached = path.Join(reached, part)
		if info, err = f.root.Lstat(reached); err != nil || !info.IsDir() {
			break
		}
	}
	return reached, info, err
}

// regular returns the file at name, or nil if there is none or a link leads to it.
func (f *Folder) regular(name string) fs.FileInfo {
	if reached, info, err := f.descend(name); err == nil && reached == name && info.Mode().IsRegular() {
		return info
	}
	return nil
}

// checkCollisions fails if the run could write over, or through, what is not racelab's.
func (f *Folder) checkCollisions(names claimed, own checksums) error {
	for _, name := range []string{resultsFile, junitFile, indexFile, sarifFile} {
		if info, err := f.root.Lstat(name); err == nil && info.IsDir() {
			return fmt.Errorf("%s is a folder, where racelab writes a file; move it, or choose another output folder", f.path(name))
		}
	}
	var foreign []string
	err := f.walk(names, func(name string, mode fs.FileMode) error {
		if _, ours := own[name]; ours {
			return nil
		}
		nested := path.Base(name) == recordFile && name != recordFile
		if (names.cover(name) || names.reach(name) || nested || f.linksToFolder(name, mode)) && !f.isRespelt(name, own) {
			foreign = append(foreign, name)
		}
		return nil
	})
	slices.Sort(foreign)
	foreign = slices.Compact(foreign)
	switch {
	case err != nil || len(foreign) == 0:
		return err
	case len(foreign) == 1:
		return fmt.Errorf("%s is in the way, and is not as racelab wrote it for this folder; move it, or choose another output folder", f.path(foreign[0]))
	}
	return fmt.Errorf("%s and %d more are in the way, and are not as racelab wrote them for this folder; move them, or choose another output folder",
		f.path(foreign[0]), len(foreign)-1)
}

// isRespelt reports whether name is one of the files under another case, as after a
// workload was renamed on a file system that ignores case.
func (f *Folder) isRespelt(name string, files checksums) bool {
	for other := range files {
		if strings.EqualFold(name, other) && os.SameFile(f.regular(name), f.regular(other)) {
			return true
		}
	}
	return false
}

func (f *Folder) linksToFolder(name string, mode fs.FileMode) bool {
	if mode&fs.ModeSymlink == 0 {
		return false
	}
	info, err := os.Stat(f.path(name))
	return err == nil && info.IsDir()
}
