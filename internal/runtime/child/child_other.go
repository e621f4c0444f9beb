//go:build !linux

package child

import (
	"os/exec"
	"syscall"
)

// Only Linux can tie a child's life to its parent's.
func signalOnDeath(*syscall.SysProcAttr, syscall.Signal) {}

// Running cannot tell here, and reports false.
func Running(*exec.Cmd) bool { return false }
