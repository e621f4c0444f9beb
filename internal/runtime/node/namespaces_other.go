//go:build !linux

package node

import (
	"errors"
	"syscall"
)

func ownNamespaces() *syscall.SysProcAttr { return nil }

// Available returns why this machine allows no node.
func Available() error { return errors.New("only Linux has them") }
