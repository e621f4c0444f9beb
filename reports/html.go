package reports

import (
	"crypto/sha256"
	"embed"
	"encoding/base64"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"path"
	"path/filepath"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/racelab/racelab/internal/shorten"
)

const (
	indexPage = "index.html"
	// pagesAtOnce is small, since each has its whole history in memory.
	pagesAtOnce = 4
)

//go:embed assets
var assets embed.FS

var (
	style  = concatenate("page.css", "diagram.css")
	script = concatenate("history.js", "values.js", "reads.js", "timeline.js")

	templates = template.Must(template.New("").Funcs(template.FuncMap{
		"style":         func() template.CSS { return template.CSS(style) }, //nolint:gosec // Our own file.
		"script":        func() template.JS { return template.JS(script) },  //nolint:gosec // Our own file.
		"policy":        policy,
		"href":          href,
		"base":          path.Base,
		"join":          strings.Join,
		"count":         shorten.Count,
		"seconds":       func(d time.Duration) string { return fmt.Sprintf("%.3f s", d.Seconds()) },
		"sentence":      Scenario.sentence,
		"longReason":    Scenario.longReason,
		"expectation":   Scenario.expectation,
		"tone":          tone,
		"replays":       Scenario.replays,
		"warned":        Scenario.warned,
		"storyLines":    Story.lines,
		"warningAnchor": warningAnchor,
	}).ParseFS(assets, "assets/*.html"))
)

func concatenate(names ...string) string {
	var all strings.Builder
	for _, name := range names {
		data, err := assets.ReadFile("assets/" + name)
		if err != nil {
			panic(err) // The files are compiled in.
		}
		all.Write(data)
	}
	return all.String()
}

// policy lets a page load nothing, and run no script but ours.
func policy() string {
	sum := sha256.Sum256([]byte(script))
	return "default-src 'none'; style-src 'unsafe-inline'; script-src 'sha256-" + base64.StdEncoding.EncodeToString(sum[:]) + "'"
}

// href makes a relative link of a path, whatever characters it holds.
func href(name string) string { return (&url.URL{Path: "./" + name}).EscapedPath() }

// tone is the class that marks a scenario's end.
func tone(s Scenario) string {
	if s.Surprise() {
		return "surprise"
	}
	if s.warned() {
		return "warned"
	}
	return string(s.Verdict)
}

// warningAnchor is the id of a warning's part of a page.
func warningAnchor(check string) string { return "warning-" + url.PathEscape(check) }

func writeHTML(dir string, results Results) error {
	var pages errgroup.Group
	pages.SetLimit(pagesAtOnce)
	for _, s := range results.Scenarios {
		if s.History == "" {
			continue
		}
		pages.Go(func() error {
			if err := writePage(dir, s, results.spokenBy(s)); err != nil {
				return fmt.Errorf("the page of %s: %w", s.ID, err)
			}
			return nil
		})
	}
	if err := pages.Wait(); err != nil {
		return err
	}
	return replaceFile(filepath.Join(dir, indexPage), func(w io.Writer) error {
		return templates.ExecuteTemplate(w, "index", newIndex(results))
	})
}
