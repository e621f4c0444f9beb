package warden

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// executable holds even if the file has been replaced or removed.
func executable() (string, error) { return "/proc/self/exe", nil }

// adoptOrphans makes each descendant that loses its parent a child of this process.
func adoptOrphans() { _ = unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0) }

// tie ends the program if its warden is killed. The signal is sent when the thread
// that forked exits, and during init that is the main one.
func tie(attributes *os.ProcAttr, kill syscall.Signal) { attributes.Sys.Pdeathsig = kill }

// hasStrays reports whether descendants remain although no child does. Here none can.
func hasStrays(int) bool { return false }

// killDescendants kills the children, and reports whether it reached any. No other
// process can have taken a child's id, since only the caller reaps them.
func killDescendants(hasChildren bool) (killed bool) {
	if !hasChildren {
		return false
	}
	self := strconv.Itoa(os.Getpid())
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		pid, err := strconv.Atoi(entry.Name())
		if err != nil {
			continue
		}
		if _, parent := readStat(filepath.Join("/proc", entry.Name(), "stat")); parent == self && syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed = true
		}
	}
	return killed
}

// isRunning reports whether some thread of the process is neither stopped nor gone.
func isRunning(pid int) bool {
	threads, _ := filepath.Glob(fmt.Sprintf("/proc/%d/task/*/stat", pid))
	return slices.ContainsFunc(threads, func(path string) bool {
		state, _ := readStat(path)
		return !slices.Contains([]string{"", "T", "t", "Z", "X"}, state)
	})
}

// readStat returns nothing for a process that is gone. Its name, which comes first, may hold any character.
func readStat(path string) (state, parent string) {
	data, _ := os.ReadFile(path)
	fields := strings.Fields(string(data[bytes.LastIndexByte(data, ')')+1:]))
	if len(fields) < 2 {
		return "", ""
	}
	return fields[0], fields[1]
}
