package reference_test

import (
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"testing"
	"testing/fstest"

	. "github.com/onsi/gomega"
)

var (
	fenced      = regexp.MustCompile("(?ms)^```.*?^```")
	link        = regexp.MustCompile(`\]\(([^):]+)\)`) // One with a colon leads elsewhere.
	heading     = regexp.MustCompile(`(?m)^#+ (.*)$`)
	punctuation = regexp.MustCompile(`[^\w -]`)
)

func prose(files fs.FS, page string) string {
	text, _ := fs.ReadFile(files, page) // A file that cannot be read has no links and no anchors.
	return fenced.ReplaceAllString(string(text), "")
}

// anchors names the headings as GitHub does.
func anchors(files fs.FS, page string) (names []string) {
	for _, match := range heading.FindAllStringSubmatch(prose(files, page), -1) {
		names = append(names, strings.ReplaceAll(punctuation.ReplaceAllString(strings.ToLower(match[1]), ""), " ", "-"))
	}
	return names
}

func brokenLinks(files fs.FS, page string) (broken []string) {
	for _, match := range link.FindAllStringSubmatch(prose(files, page), -1) {
		file, anchor, _ := strings.Cut(match[1], "#")
		target := page
		if file != "" {
			target = path.Join(path.Dir(page), file)
		}
		if _, err := fs.Stat(files, target); err != nil || anchor != "" && !slices.Contains(anchors(files, target), anchor) {
			broken = append(broken, match[1])
		}
	}
	return broken
}

func TestEveryRelativeLinkInTheManualResolves(t *testing.T) {
	module := os.DirFS("../..")
	for _, pattern := range []string{"*.md", "docs/*.md", "examples/*.md"} {
		pages, _ := fs.Glob(module, pattern)
		NewWithT(t).Expect(pages).NotTo(BeEmpty(), pattern)
		for _, page := range pages {
			for _, target := range brokenLinks(module, page) {
				t.Errorf("%s links to %s, which does not exist", page, target)
			}
		}
	}
}

func TestAMissingFileOrAnchorIsABrokenLink(t *testing.T) {
	files := fstest.MapFS{
		"README.md": {Data: []byte("# Top\n[a](docs/a.md#the-operators-pod) [b](#top) [c](docs/b.md) [d](docs/a.md#comment) [e](https://example.com)")},
		"docs/a.md": {Data: []byte("## The operator's `pod`\n```sh\n# comment\n```\n")},
	}
	NewWithT(t).Expect(brokenLinks(files, "README.md")).To(Equal([]string{"docs/b.md", "docs/a.md#comment"}))
}
