// Package racelabreach is linked into a program that racelab builds with -cover. Such a
// program writes its counters only when it exits, and racelab kills it. So this writes
// them whenever they have changed. It must compile with any Go from 1.20 on.
package racelabreach

import (
	"bytes"
	"os"
	"path/filepath"
	"runtime/coverage"
	"strconv"
	"time"
)

// period is shorter than the silence with which a step ends.
const period = 40 * time.Millisecond

func init() {
	if dir := os.Getenv("GOCOVERDIR"); dir != "" {
		go keepWriting(dir)
	}
}

// keepWriting leaves out no tick for an error: the counters cannot be read until main's packages are set up.
func keepWriting(dir string) {
	// Process ids repeat between containers.
	suffix := "." + strconv.Itoa(os.Getpid()) + "." + strconv.FormatInt(time.Now().UnixNano(), 10)
	draft := filepath.Join(dir, ".counters"+suffix)
	var now, last bytes.Buffer
	for range time.Tick(period) {
		now.Reset()
		if coverage.WriteCounters(&now) != nil || bytes.Equal(now.Bytes(), last.Bytes()) {
			continue
		}
		// The file's name must have the hash of the program's meta-data, as that of its own file has.
		meta, _ := filepath.Glob(filepath.Join(dir, "covmeta.*"))
		if len(meta) == 1 && os.WriteFile(draft, now.Bytes(), 0o644) == nil &&
			os.Rename(draft, filepath.Join(dir, "covcounters"+filepath.Ext(meta[0])+suffix)) == nil {
			now, last = last, now
		}
	}
}
