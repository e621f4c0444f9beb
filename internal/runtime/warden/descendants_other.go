//go:build !linux && !darwin

package warden

import (
	"os"
	"syscall"
)

// On other systems, a warden knows only the program's process group, which ends with the program.
func hasStrays(group int) bool {
	_ = syscall.Kill(-group, syscall.SIGKILL)
	return false
}

func executable() (string, error)      { return os.Executable() }
func adoptOrphans()                    {}
func tie(*os.ProcAttr, syscall.Signal) {}
func killDescendants(bool) bool        { return false }
func isRunning(int) bool               { return false }
