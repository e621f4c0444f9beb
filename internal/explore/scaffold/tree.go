package scaffold

import (
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

// area is what a part of a repository is for. Samples of an earlier one are preferred.
type area int

const (
	inSamples area = iota
	inExamples
	inProduct
	inDocs
	inTests
	// inNotes has designs, tools and the inputs of unit tests, which need not be valid.
	inNotes
)

// areas are told by the name of a folder. The first that fits a path counts.
var areas = []struct {
	area   area
	folder *regexp.Regexp
}{
	{inNotes, regexp.MustCompile(`(?i)(^|/)(testdata|hack|tools|scripts|contrib|designs?|proposals?|keps|rfcs?|enhancements|changelog)/`)},
	{inTests, regexp.MustCompile(`(?i)(^|/)(tests?|testing|e2e[^/]*|integration)/`)},
	{inSamples, regexp.MustCompile(`(?i)(^|/)(config/|deploy/|config)samples/|^samples/`)},
	{inExamples, regexp.MustCompile(`(?i)(^|/)(examples?|samples?|demos?|quickstart)/`)},
	{inDocs, regexp.MustCompile(`(?i)(^|/)(docs?|documentation|site|website)/|\.mdx?$`)},
}

func areaOf(file string) area {
	for _, known := range areas {
		if known.folder.MatchString(file) {
			return known.area
		}
	}
	return inProduct
}

// tree is a project's own files. Paths are relative to dir, with slashes.
type tree struct {
	dir   string
	files []string
}

// readTree lists the files, the nearest first. What cannot be read has nothing to offer.
func readTree(dir string) tree {
	t, disk := tree{dir: dir}, os.DirFS(dir)
	var visit fs.WalkDirFunc
	visit = func(file string, entry fs.DirEntry, err error) error {
		switch {
		case err != nil || file == ".":
		case entry.IsDir() && isOthers(entry.Name()):
			return fs.SkipDir
		case entry.Type().IsRegular():
			t.files = append(t.files, file)
		case entry.Type() == fs.ModeSymlink && depth(file) == 0 && t.leadsOut(file):
			return fs.WalkDir(disk, file, visit)
		}
		return nil
	}
	_ = fs.WalkDir(disk, ".", visit)
	slices.SortStableFunc(t.files, func(a, b string) int { return depth(a) - depth(b) })
	return t
}

func isOthers(folder string) bool {
	return strings.HasPrefix(folder, "vendor") || strings.ContainsAny(folder[:1], "._") ||
		slices.Contains([]string{"node_modules", "third_party", "racelab-out"}, folder)
}

// leadsOut reports whether a link leads to something that the walk would not meet anyway.
func (t tree) leadsOut(link string) bool {
	root, _ := filepath.Abs(t.dir)
	root, _ = filepath.EvalSymlinks(root)
	target, err := filepath.EvalSymlinks(filepath.Join(root, link))
	inside := string(filepath.Separator)
	return err == nil && !strings.HasPrefix(target+inside, root+inside) && !strings.HasPrefix(root+inside, strings.TrimSuffix(target, inside)+inside)
}

func depth(file string) int { return strings.Count(file, "/") }

func (t tree) path(file string) string { return filepath.Join(t.dir, file) }

func (t tree) exists(file string) bool {
	_, err := os.Stat(t.path(file))
	return err == nil
}

// text is empty for a file that is too large, or cannot be read.
func (t tree) text(file string) string {
	data, _ := yamlfile.ReadFile(t.path(file), yamlfile.MaxBytes)
	data, _ = yamlfile.Text(file, data)
	return strings.ReplaceAll(string(data), "\r\n", "\n")
}

// named returns the files whose last element matches.
func (t tree) named(name *regexp.Regexp) []string {
	return slices.DeleteFunc(slices.Clone(t.files), func(file string) bool { return !name.MatchString(path.Base(file)) })
}

var manifestName = regexp.MustCompile(`(?i)\.(ya?ml|json)$`)

// manifestsOf returns the files that seem to hold an object of a kind, by their text. A chart's templates are left out.
func (t tree) manifestsOf(kind string) []string {
	holds := regexp.MustCompile(`kind"?: *["']?(` + kind + `)\b`) // A plain start makes the search quick.
	return slices.DeleteFunc(t.named(manifestName), func(file string) bool { return t.isTemplate(file) || !holds.MatchString(t.text(file)) })
}

func (t tree) isTemplate(file string) bool {
	chart, _, found := strings.Cut("./"+file, "/templates/")
	return found && t.exists(chart+"/Chart.yaml")
}
