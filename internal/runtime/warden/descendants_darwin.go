package warden

import (
	"bytes"
	"crypto/rand"
	"os"
	"slices"
	"sync"
	"syscall"

	"golang.org/x/sys/unix"
)

// macOS hands no orphans to a warden. So its descendants are known by a
// variable that they inherit, by the program's group, and by their parents.
var (
	mark = sync.OnceValue(func() string { return "RACELAB_WARDEN=" + rand.Text() })
	// leftGroup is the group of a program that has ended before the rest of it, or 0.
	leftGroup int
)

// member is a live process of this user's.
type member struct {
	pid, parent, group int
	isMarked           bool
}

func members() (all []member) {
	const zombie = 5
	table, _ := unix.SysctlKinfoProcSlice("kern.proc.uid", os.Geteuid())
	for _, entry := range table {
		if entry.Proc.P_stat == zombie {
			continue
		}
		pid := int(entry.Proc.P_pid)
		words, _ := unix.SysctlRaw("kern.procargs2", pid) // Its arguments and variables, unless it has ended.
		all = append(all, member{pid, int(entry.Eproc.Ppid), int(entry.Eproc.Pgid), bytes.Contains(words, []byte(mark()))})
	}
	return all
}

func executable() (string, error) { return os.Executable() }

func adoptOrphans() {}

func tie(attributes *os.ProcAttr, _ syscall.Signal) { attributes.Env = append(attributes.Env, mark()) }

// hasStrays reports whether descendants remain although no child does.
func hasStrays(group int) bool {
	leftGroup = 0
	if syscall.Kill(-group, 0) == nil {
		leftGroup = group
	}
	return leftGroup != 0 || len(descendants()) > 0
}

func descendants() (found []int) {
	all := members()
	for known := -1; known < len(found); {
		known = len(found)
		for _, m := range all {
			isOurs := m.isMarked || leftGroup != 0 && m.group == leftGroup || slices.Contains(found, m.parent)
			if isOurs && !slices.Contains(found, m.pid) {
				found = append(found, m.pid)
			}
		}
	}
	return found
}

// killDescendants kills them, and reports whether it reached any.
func killDescendants(bool) (killed bool) {
	for _, pid := range descendants() {
		if syscall.Kill(pid, syscall.SIGKILL) == nil {
			killed = true
		}
	}
	return killed
}

// isRunning cannot tell here, and reports false.
func isRunning(int) bool { return false }
