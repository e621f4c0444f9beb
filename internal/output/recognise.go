package output

import (
	"bufio"
	"bytes"
	"encoding/json"
	"encoding/xml"
	"io"
	"io/fs"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
)

// copySlack is how much younger than its page a copy of the folder may leave a plan.
const copySlack = 50 * time.Millisecond

var (
	historyStart = regexp.MustCompile(`^\{"seq":0,"at":\d+,"header":\{"format":\d+,"scenario":("(?:[^"\\]|\\.)*")`)
	pageStart    = regexp.MustCompile(`(?s)^<!doctype html>.*content="default-src &#39;none&#39;; style-src &#39;unsafe-inline&#39;; script-src &#39;sha256-`)
	porcupine    = regexp.MustCompile(`<title>Porcupine</title>`)
	ginkgoStart  = regexp.MustCompile(`^$|Running Suite: racelab`)
	sarifStart   = regexp.MustCompile(`"name": ?"racelab"`)
	ledgerFile   = regexp.MustCompile(`/(run|later-checks)\.json$|^_runs/(inputs|functions)\.json$`)
	ledgerStart  = regexp.MustCompile(`^(\{"key":"[0-9a-f]+","why":|\[\{"invariant":"|\[\{"name":"[^"]+","hash":")`)
	// repeatSuffix ends the folder of a repeated or merged scenario.
	repeatSuffix = regexp.MustCompile(`(/run-\d+)?(~\d+)*$`)
	sharedLog    = regexp.MustCompile(`^_logs/control-plane-\d+/(apiserver|controller-manager|toxiproxy)[^/]*\.log$`)
	// unfinished matches the temporary file of an atomic write.
	unfinished = regexp.MustCompile(`(^|/)\.(history\.\w+(\.html)?|plan\.yaml|(run|inputs|functions)\.json|[^/]+\.log|results\.\w+|junit\.xml|index\.html|\.racelab-files\.json)\d{10,}$`)
)

// storedResults is as much of results.json as tells that it is racelab's.
type storedResults struct {
	Format    int
	Seed      *int64
	Runtime   *string
	Scenarios []struct{ ID, History, Plan string }
	Problems  []struct{}
}

// ofUnrecordedRun finds racelab's files in a folder with no record, such as one
// from an archive that leaves hidden files out.
func (f *Folder) ofUnrecordedRun(names claimed) []string {
	results := f.results(".")
	var histories []string
	for _, pattern := range []string{"*/*/*/", "*/*/*/run-*/"} {
		found, _ := fs.Glob(f.root.FS(), pattern+historyFile)
		histories = append(histories, slices.DeleteFunc(found, func(name string) bool {
			top, _, _ := strings.Cut(name, "/")
			// A history that is not where its id puts it is the user's copy.
			return results == nil && !names.reach(top) && !names.has(".") || f.scenarioOf(name) != repeatSuffix.ReplaceAllString(path.Dir(name), "")
		})...)
	}
	if results != nil {
		for _, s := range results.Scenarios {
			if f.scenarioOf(s.History) != "" {
				histories = append(histories, s.History)
			}
		}
	}
	logs, _ := fs.Glob(f.root.FS(), logsDir+"/*/*.log")
	logs = slices.DeleteFunc(logs, func(name string) bool { return !sharedLog.MatchString(name) || f.regular(name) == nil })
	pages := slices.DeleteFunc(slices.Clone(names), func(name string) bool {
		return path.Ext(name) != ".html" || !f.begins(name, pageStart) && (!strings.HasSuffix(name, ".porcupine.html") || !f.begins(name, porcupine))
	})
	runs, _ := f.ofKilledRun(claimed{RunsDir}) // What it cannot list stays in the way.
	return slices.Concat(logs, pages, runs, f.reportFiles(results), f.withCompanions(histories))
}

// ofKilledRun finds what a run wrote under its names before it was killed.
func (f *Folder) ofKilledRun(names claimed) ([]string, error) {
	var found, histories []string
	hidden, _ := fs.Glob(f.root.FS(), ".*")
	err := f.walk(slices.Concat(names, slices.DeleteFunc(hidden, func(name string) bool { return !unfinished.MatchString(name) })),
		func(name string, _ fs.FileMode) error {
			switch info := f.regular(name); {
			case info == nil:
			case unfinished.MatchString(name):
				found = append(append(found, name), f.openLog(name)...)
			case sharedLog.MatchString(name), f.isOfLedger(name):
				found = append(found, name)
			case !names.cover(name):
			case f.scenarioOf(name) != "", path.Base(name) == historyFile && info.Size() == 0:
				histories = append(histories, name)
			}
			return nil
		})
	return slices.Concat(found, f.reportFiles(f.results(".")), f.withCompanions(histories)), err
}

// openLog returns the log that an unfinished file marks as still being written, if
// any. A killed run's history may not have got as far as to name its program.
func (f *Folder) openLog(mark string) []string {
	log := path.Join(path.Dir(mark), strings.TrimRight(path.Base(mark)[1:], "0123456789"))
	if path.Ext(log) != ".log" || f.regular(log) == nil {
		return nil
	}
	return []string{log}
}

// isOfLedger spots what an exploration writes about its runs.
func (f *Folder) isOfLedger(name string) bool {
	return ledgerFile.MatchString(name) && f.begins(name, ledgerStart)
}

// reportFiles returns those of the top-level files that are racelab's.
func (f *Folder) reportFiles(results *storedResults) []string {
	var found []string
	for name, start := range map[string]*regexp.Regexp{indexFile: pageStart, ginkgoFile: ginkgoStart, sarifFile: sarifStart} {
		if f.begins(name, start) {
			found = append(found, name)
		}
	}
	if results == nil {
		return found
	}
	var junit struct {
		Cases []struct {
			Name string `xml:"name,attr"`
		} `xml:"testsuite>testcase"`
	}
	same := xml.Unmarshal(f.read(junitFile, -1), &junit) == nil && len(junit.Cases) == len(results.Problems)+len(results.Scenarios)
	for i := 0; same && i < len(results.Scenarios); i++ {
		same = strings.HasPrefix(junit.Cases[len(results.Problems)+i].Name, results.Scenarios[i].ID)
	}
	if same {
		found = append(found, junitFile)
	}
	return append(found, resultsFile)
}

// withCompanions returns the histories, and the files that belong to each.
func (f *Folder) withCompanions(histories []string) []string {
	var last time.Time
	for _, name := range histories {
		if info := f.regular(name); info != nil && info.ModTime().After(last) {
			last = info.ModTime()
		}
	}
	found := slices.Clone(histories)
	for _, name := range histories {
		stem, written := strings.TrimSuffix(name, ".jsonl"), last
		if f.begins(stem+".html", pageStart) {
			found, written = append(found, stem+".html"), f.regular(stem+".html").ModTime()
		}
		if f.begins(stem+".porcupine.html", porcupine) {
			found = append(found, stem+".porcupine.html")
		}
		// A plan is written before its page, so a younger one has been edited.
		for _, editable := range []string{"plan.yaml", "testdata/race_test.go", "testdata/plain_test.go"} {
			editable = path.Join(path.Dir(name), editable)
			if info := f.regular(editable); info != nil && info.ModTime().Sub(written) <= copySlack {
				found = append(found, editable)
			}
		}
		for _, base := range []string{"run.json", LaterChecksFile} {
			if beside := path.Join(path.Dir(name), base); f.isOfLedger(beside) {
				found = append(found, beside)
			}
		}
		logs, _ := Logs(f.root, name)
		found = append(found, slices.DeleteFunc(logs, func(log string) bool { return f.regular(log) == nil })...)
	}
	return found
}

// Logs lists, in order, the logs beside a history that are those of its processes.
// It reads a damaged history too, and a missing one has none.
func Logs(root *os.Root, historyPath string) ([]string, error) {
	file, err := root.Open(historyPath)
	if os.IsNotExist(err) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	defer file.Close()
	var logs []string
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), 1<<30)
	for lines.Scan() {
		var e struct{ Process *history.Process }
		if !bytes.Contains(lines.Bytes(), []byte(`"process":`)) || json.Unmarshal(lines.Bytes(), &e) != nil || e.Process == nil {
			continue
		}
		log := path.Join(path.Dir(historyPath), path.Base(e.Process.Name+".log"))
		if info, err := root.Lstat(log); err == nil && info.Mode().IsRegular() {
			logs = append(logs, log)
		}
	}
	slices.Sort(logs)
	return slices.Compact(logs), lines.Err()
}

// isOutput reports whether dir is an output folder of its own.
func (f *Folder) isOutput(dir string) bool {
	return f.regular(path.Join(dir, recordFile)) != nil || f.results(dir) != nil
}

// results returns nil unless dir has a results.json of racelab's.
func (f *Folder) results(dir string) *storedResults {
	var r storedResults
	if json.Unmarshal(f.read(path.Join(dir, resultsFile), -1), &r) != nil || r.Format < 1 || r.Seed == nil || r.Runtime == nil || r.Scenarios == nil {
		return nil
	}
	return &r
}

// scenarioOf returns the id in a history's header, or "" if the file is no history.
func (f *Folder) scenarioOf(name string) (id string) {
	if match := historyStart.FindSubmatch(f.read(name, 4<<10)); match != nil {
		_ = json.Unmarshal(match[1], &id)
	}
	return id
}

func (f *Folder) begins(name string, start *regexp.Regexp) bool {
	data := f.read(name, 4<<10)
	return data != nil && start.Match(data)
}

// read returns a file's first bytes, or all if limit is negative. What cannot be
// read gives nil, and so counts as someone else's.
func (f *Folder) read(name string, limit int64) []byte {
	info := f.regular(name)
	if info == nil {
		return nil
	}
	file, err := f.root.Open(name)
	if err != nil {
		return nil
	}
	defer file.Close()
	if limit < 0 {
		limit = info.Size()
	}
	data, err := io.ReadAll(io.LimitReader(file, limit))
	if err != nil {
		return nil
	}
	return data
}
