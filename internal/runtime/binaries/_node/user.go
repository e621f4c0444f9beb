package main

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"os/signal"
	"strconv"
	"syscall"

	"github.com/moby/sys/user"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

// A user with no privilege can map only one id into a namespace, and runc needs that to
// be 0. So the container of any other user starts this program, which starts the real one
// in a further user namespace, where the same id has the user's number.
const asUser, selfInContainer = "as", "/dev/.lab-node"

type account struct{ *user.ExecUser }

func accountOf(c nodeapi.Container) (account, error) {
	image, err := os.OpenRoot(c.Root)
	if err != nil {
		return account{}, err
	}
	defer image.Close()
	var tables [2]io.Reader
	for i, name := range []string{"etc/passwd", "etc/group"} {
		if file, err := image.Open(name); err == nil { // An image may have neither.
			defer file.Close()
			tables[i] = file
		}
	}
	found, err := user.GetExecUser(c.User, &user.ExecUser{Home: "/"}, tables[0], tables[1])
	if err != nil {
		return account{}, fmt.Errorf("find the user %q in the image: %w", c.User, err)
	}
	if c.NonRoot && found.Uid == 0 {
		return account{}, errors.New("container has runAsNonRoot and image will run as root")
	}
	return account{found}, nil
}

func (a account) isRoot() bool { return a.Uid == 0 && a.Gid == 0 }

func (a account) command(args []string) []string {
	if a.isRoot() {
		return args
	}
	return append([]string{selfInContainer, asUser, strconv.Itoa(a.Uid), strconv.Itoa(a.Gid)}, args...)
}

// runAs passes on signals and reaps orphans, and exits as the program does.
func runAs(uid, gid string, args []string) error {
	userID, userErr := strconv.Atoi(uid)
	groupID, groupErr := strconv.Atoi(gid)
	path, err := exec.LookPath(args[0])
	if errors.Is(err, exec.ErrDot) {
		err = nil
	}
	if err := errors.Join(userErr, groupErr, err); err != nil {
		return err
	}
	signals := make(chan os.Signal, 64)
	signal.Notify(signals)
	program, err := os.StartProcess(path, args, &os.ProcAttr{Files: []*os.File{os.Stdin, os.Stdout, os.Stderr}, Sys: &syscall.SysProcAttr{
		Cloneflags: syscall.CLONE_NEWUSER, Pdeathsig: syscall.SIGKILL,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: userID, HostID: 0, Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: groupID, HostID: 0, Size: 1}},
	}})
	if err != nil {
		return err
	}
	go func() {
		for received := range signals {
			if received != syscall.SIGCHLD && received != syscall.SIGURG { // Go sends itself the latter.
				_ = program.Signal(received)
			}
		}
	}()
	for {
		var status syscall.WaitStatus
		switch pid, err := syscall.Wait4(-1, &status, 0, nil); {
		case pid == program.Pid:
			os.Exit(int(shellStatus(status)))
		case err != nil && !errors.Is(err, syscall.EINTR):
			return err
		}
	}
}
