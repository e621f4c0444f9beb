package warden

import (
	"context"
	"errors"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"syscall"
)

// This executable makes a view, or plays a program that does nothing, if it is started under these names.
const mounterName, idlerName = "lab-mounter", "lab-idler"

// View is the machine's files with some mounts on top, in a mount namespace of one program's
// own. What the program adds to a folder above a mount is its own too, and ends with it.
type View struct {
	// Root is an empty folder, which stays empty for everybody else.
	Root   string
	Mounts []Mount
	// Keep are paths of the machine that no mount above them hides.
	Keep []string
}

// Mount shows a file or a folder at another path.
type Mount struct {
	From, To string
	ReadOnly bool
}

// MakeMountPoint makes a file or a folder on which from can be mounted, unless there is one.
func MakeMountPoint(from, to string) error {
	info, err := os.Stat(from)
	if err != nil {
		return err
	}
	if info.IsDir() {
		return os.MkdirAll(to, 0o755)
	}
	if _, err := os.Lstat(to); err == nil {
		return nil
	}
	return errors.Join(os.MkdirAll(filepath.Dir(to), 0o755), os.WriteFile(to, nil, 0o644))
}

// ViewsAvailable returns why this machine allows no [View], or nil.
var ViewsAvailable = sync.OnceValue(func() error {
	self, err := executable()
	if err != nil {
		return err
	}
	root, err := os.MkdirTemp("", "racelab-view-")
	if err != nil {
		return err
	}
	defer os.Remove(root)
	nowhere, err := os.OpenFile(os.DevNull, os.O_WRONLY, 0)
	if err != nil {
		return err
	}
	defer nowhere.Close()
	var pool Pool
	defer pool.Close()
	idler, err := pool.StartIn(&View{Root: root}, &exec.Cmd{Path: self, Args: []string{idlerName}, Stdout: nowhere}, syscall.SIGKILL)
	if err != nil {
		return err
	}
	return idler.Wait(context.Background())
})
