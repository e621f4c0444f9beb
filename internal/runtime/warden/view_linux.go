package warden

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"

	"golang.org/x/sys/unix"
)

// startInView starts a mounter in a new mount namespace, which then becomes the program.
func startInView(wanted order, attributes *os.ProcAttr) (*os.Process, error) {
	ours, theirs, err := newLine()
	if err != nil {
		return nil, err
	}
	defer ours.Close()
	attributes.Dir, attributes.Env, attributes.Files = "", os.Environ(), append(attributes.Files, theirs)
	mounter, err := startMounter(attributes)
	if err = errors.Join(err, theirs.Close()); err != nil {
		return nil, fmt.Errorf("make a mount namespace: %w", err)
	}
	if err := send(ours, wanted, nil); err != nil {
		return nil, err
	}
	failure, _, err := receive[receipt](ours)
	if errors.Is(err, io.EOF) { // The line closes when the program takes over.
		return mounter, nil
	} else if err != nil {
		return nil, err
	}
	return nil, errors.New(failure.Error)
}

// startMounter uses a user namespace only if it must, since in one, root loses its rights to others' files.
func startMounter(attributes *os.ProcAttr) (*os.Process, error) {
	sys := attributes.Sys
	sys.Cloneflags = syscall.CLONE_NEWNS
	if mounter, err := os.StartProcess("/proc/self/exe", []string{mounterName}, attributes); err == nil {
		return mounter, nil
	}
	sys.Cloneflags |= syscall.CLONE_NEWUSER
	sys.UidMappings = []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}}
	sys.GidMappings = []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}}
	sys.AmbientCaps = []uintptr{unix.CAP_SYS_ADMIN, unix.CAP_SYS_CHROOT}
	return os.StartProcess("/proc/self/exe", []string{mounterName}, attributes)
}

// mountAndExec is a mounter's life. It returns only if it has failed.
func mountAndExec() {
	warden, err := lineOf(3)
	if err != nil {
		return
	}
	wanted, _, err := receive[order](warden)
	if err == nil {
		err = enter(*wanted.View, wanted.Dir)
	}
	if err == nil {
		// The program must not inherit the capabilities. During init, this goroutine stays on one thread.
		_ = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
		err = &fs.PathError{Op: "exec", Path: wanted.Path, Err: syscall.Exec(wanted.Path, wanted.Args, wanted.Env)}
	}
	_ = send(warden, receipt{Error: err.Error()}, nil) // The warden may be gone.
}

// enter builds a root in memory, so that no mount point is made in the machine's own folders.
func enter(view View, dir string) error {
	if err := unix.Mount("", "/", "", unix.MS_REC|unix.MS_PRIVATE, ""); err != nil {
		return fmt.Errorf("part from the machine's mounts: %w", err)
	}
	// Unbindable keeps the root out of the copies of the folders above it.
	if err := errors.Join(unix.Mount("tmpfs", view.Root, "tmpfs", 0, "mode=755"), unix.Mount("", view.Root, "", unix.MS_UNBINDABLE, "")); err != nil {
		return fmt.Errorf("make a root: %w", err)
	}
	mounts := view.resolved()
	if err := mirror(view.Root, "/", mounts); err != nil {
		return err
	}
	for _, m := range mounts {
		if err := bind(m.From, filepath.Join(view.Root, m.To)); err != nil {
			return fmt.Errorf("mount %s: %w", m.To, err)
		}
	}
	for _, m := range mounts { // Until now, one may have needed a mount point in another.
		if !m.ReadOnly {
			continue
		}
		if err := makeReadOnly(filepath.Join(view.Root, m.To)); err != nil {
			return fmt.Errorf("make %s read-only: %w", m.To, err)
		}
	}
	if err := unix.Chroot(view.Root); err != nil {
		return fmt.Errorf("enter the root: %w", err)
	}
	return os.Chdir(filepath.Join("/", dir))
}

// resolved returns the mounts past the machine's links, outer ones first, with one for each kept path that another would hide.
func (v View) resolved() []Mount {
	var mounts []Mount
	for _, m := range v.Mounts {
		m.To = resolve(filepath.Clean(m.To))
		mounts = append(mounts, m)
	}
	for _, path := range v.Keep {
		path = resolve(path)
		if slices.ContainsFunc(mounts, func(m Mount) bool { return isBelow(path, m.To) }) {
			mounts = append(mounts, Mount{From: path, To: path})
		}
	}
	slices.SortStableFunc(mounts, func(a, b Mount) int { return len(a.To) - len(b.To) })
	return mounts
}

// resolve follows the links in the part of a path that exists.
func resolve(path string) string {
	if resolved, err := filepath.EvalSymlinks(path); err == nil {
		return resolved
	}
	return filepath.Join(resolve(filepath.Dir(path)), filepath.Base(path))
}

func isBelow(path, dir string) bool { return strings.HasPrefix(path, dir+"/") }

// mirror shows the entries of the machine's dir under root. A folder that leads to a mount is made anew.
func mirror(root, dir string, mounts []Mount) error {
	entries, _ := os.ReadDir(dir) // What cannot be read shows as empty.
	for _, entry := range entries {
		from := filepath.Join(dir, entry.Name())
		to := filepath.Join(root, from)
		var err error
		switch {
		case slices.ContainsFunc(mounts, func(m Mount) bool { return m.To == from }):
		case slices.ContainsFunc(mounts, func(m Mount) bool { return isBelow(m.To, from) }):
			err = errors.Join(os.Mkdir(to, 0o755), mirror(root, from, mounts))
		case entry.Type() == fs.ModeSymlink:
			err = copyLink(from, to)
		default:
			err = bind(from, to)
		}
		// An entry may have gone meanwhile, be closed to this user, or be unbindable, as the root is.
		if err != nil && !errors.Is(err, fs.ErrNotExist) && !errors.Is(err, fs.ErrPermission) && !errors.Is(err, unix.EINVAL) {
			return fmt.Errorf("show %s: %w", from, err)
		}
	}
	return nil
}

func copyLink(from, to string) error {
	target, err := os.Readlink(from)
	if err != nil {
		return err
	}
	return os.Symlink(target, to)
}

func bind(from, to string) error {
	if err := MakeMountPoint(from, to); err != nil {
		return err
	}
	return unix.Mount(from, to, "", unix.MS_BIND|unix.MS_REC, "")
}

// makeReadOnly keeps the flags that a user namespace may not drop.
func makeReadOnly(path string) error {
	var status unix.Statfs_t
	if err := unix.Statfs(path, &status); err != nil {
		return err
	}
	locked := uintptr(status.Flags) & (unix.MS_NOSUID | unix.MS_NODEV | unix.MS_NOEXEC)
	return unix.Mount("", path, "", unix.MS_REMOUNT|unix.MS_BIND|unix.MS_RDONLY|locked, "")
}
