package node

import (
	"context"
	"os"
	"sync"
	"syscall"

	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/internal/runtime/netns"
)

// ownNamespaces maps one user and one group, which takes no privilege.
func ownNamespaces() *syscall.SysProcAttr {
	return &syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWUSER | syscall.CLONE_NEWNET | syscall.CLONE_NEWNS | syscall.CLONE_NEWPID,
		UidMappings: []syscall.SysProcIDMap{{HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{HostID: os.Getegid(), Size: 1}},
	}
}

// Available returns why this machine allows no node, or nil. It needs none of the [Programs].
var Available = sync.OnceValue(func() error {
	if err := netns.Available(); err != nil {
		return err
	}
	idler := netns.Idler()
	idler.SysProcAttr = ownNamespaces()
	return child.Run(context.Background(), idler)
})
