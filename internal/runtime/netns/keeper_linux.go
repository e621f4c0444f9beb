package netns

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"os/exec"
	"sync"
	"syscall"
	"time"

	"golang.org/x/sys/unix"

	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/internal/runtime/warden"
)

// keeper is a process in the namespace, which makes its sockets and starts its
// wardens. A Go program cannot enter a user namespace once it runs, so the keeper
// is this executable, started again under keeperName.
type keeper struct {
	cmd     *exec.Cmd
	wardens warden.Pool
	// isJoined tells that the namespace has a way to pods.
	isJoined bool

	mu   sync.Mutex
	line *net.UnixConn
}

//nolint:gochecknoinits // The executable may be a user's test, whose main is not ours to change.
func init() {
	if len(os.Args) != 1 {
		return
	}
	switch os.Args[0] {
	case keeperName:
		keep()
		syscall.Exit(0)
	case idlerName:
		syscall.Exit(0)
	}
}

// startKeeper uses a user namespace only if it must, since in one, root loses its rights to others' files.
func startKeeper() (*keeper, error) {
	if os.Geteuid() == 0 {
		if k, err := startKeeperWith(&syscall.SysProcAttr{Cloneflags: syscall.CLONE_NEWNET}); err == nil {
			return k, nil
		}
	}
	return startKeeperWith(&syscall.SysProcAttr{
		Cloneflags:  syscall.CLONE_NEWNET | syscall.CLONE_NEWUSER,
		UidMappings: []syscall.SysProcIDMap{{ContainerID: os.Geteuid(), HostID: os.Geteuid(), Size: 1}},
		GidMappings: []syscall.SysProcIDMap{{ContainerID: os.Getegid(), HostID: os.Getegid(), Size: 1}},
		AmbientCaps: []uintptr{unix.CAP_NET_ADMIN, unix.CAP_NET_BIND_SERVICE, unix.CAP_SYS_ADMIN},
	})
}

func startKeeperWith(attributes *syscall.SysProcAttr) (*keeper, error) {
	pair, err := unix.Socketpair(unix.AF_UNIX, unix.SOCK_SEQPACKET|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	theirs := os.NewFile(uintptr(pair[1]), keeperName)
	line, err := lineOf(pair[0])
	if err != nil {
		return nil, errors.Join(err, theirs.Close())
	}
	k := &keeper{line: line, cmd: &exec.Cmd{
		Path: self, Args: []string{keeperName}, Env: append(os.Environ(), "GOMAXPROCS=1"), ExtraFiles: []*os.File{theirs}, SysProcAttr: attributes,
	}}
	k.wardens.Spawn = k.spawnWarden
	if err := errors.Join(child.Start(k.cmd, syscall.SIGKILL), theirs.Close()); err != nil {
		return nil, errors.Join(err, line.Close())
	}
	if _, _, err := k.answer(); err != nil {
		return nil, errors.Join(err, k.stop())
	}
	return k, nil
}

func lineOf(descriptor int) (*net.UnixConn, error) {
	file := os.NewFile(uintptr(descriptor), keeperName)
	defer file.Close()
	conn, err := net.FileConn(file)
	line, _ := conn.(*net.UnixConn)
	return line, err
}

func (k *keeper) ask(r request, file *os.File) (reply, *os.File, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if err := send(k.line, r, file); err != nil {
		return reply{}, nil, fmt.Errorf("ask %s: %w", keeperName, err)
	}
	return k.answer()
}

func (k *keeper) answer() (reply, *os.File, error) {
	var r reply
	socket, err := receive(k.line, make([]byte, 8<<10), &r)
	if err != nil {
		return r, nil, fmt.Errorf("%s gave no answer: %w", keeperName, err)
	} else if r.Error != "" {
		return r, nil, errors.New(r.Error)
	}
	return r, socket, nil
}

func (k *keeper) spawnWarden(line *os.File) (*os.Process, error) {
	started, _, err := k.ask(request{Warden: true}, line)
	if err != nil {
		return nil, err
	}
	return os.FindProcess(started.PID)
}

func (k *keeper) stop() error {
	k.wardens.Close()
	return errors.Join(k.line.Close(), k.cmd.Wait())
}

// send passes one message, with a copy of the file if there is one.
func send[M request | reply](line *net.UnixConn, message M, file syscall.Conn) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if file == nil || file == (*os.File)(nil) {
		_, err = line.Write(data)
		return err
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var sent error
	err = raw.Control(func(descriptor uintptr) { _, _, sent = line.WriteMsgUnix(data, unix.UnixRights(int(descriptor)), nil) })
	return errors.Join(err, sent)
}

func receive[M request | reply](line *net.UnixConn, buffer []byte, message *M) (file *os.File, err error) {
	control := make([]byte, unix.CmsgSpace(4))
	n, controlled, flags, _, err := line.ReadMsgUnix(buffer, control)
	if err != nil {
		return nil, err
	}
	if flags&unix.MSG_CTRUNC != 0 { // The kernel drops a descriptor for which there is no room.
		return nil, fmt.Errorf("receive a socket: %w; raise ulimit -n, or lower --lanes", unix.EMFILE)
	}
	if messages, _ := unix.ParseSocketControlMessage(control[:controlled]); len(messages) == 1 {
		if descriptors, _ := unix.ParseUnixRights(&messages[0]); len(descriptors) == 1 {
			file = os.NewFile(uintptr(descriptors[0]), keeperName)
		}
	}
	return file, json.Unmarshal(buffer[:n], message)
}

// keep is the keeper's life. It ends when the other end of the line is closed.
func keep() {
	line, err := lineOf(3)
	if err != nil {
		return
	}
	// Its programs must not inherit its capabilities. Those are set for each
	// thread, and during init this goroutine stays on one.
	_ = unix.Prctl(unix.PR_CAP_AMBIENT, unix.PR_CAP_AMBIENT_CLEAR_ALL, 0, 0, 0)
	if err := raiseLoopback(); err != nil {
		_ = send(line, reply{Error: "bring up its loopback: " + err.Error()}, nil)
		return
	}
	buffer := make([]byte, 8<<10)
	for err = send(line, reply{}, nil); err == nil; {
		var r request
		var file *os.File
		switch file, err = receive(line, buffer, &r); {
		case err != nil:
		case r == request{}:
			err = send(line, reply{}, nil)
		case r.Warden:
			err = send(line, startWarden(file), nil)
		case r.Resolver != "":
			err = send(line, coverResolver(r.Resolver), nil)
		case r.Routing:
			err = sendRoutingSocket(line)
		default:
			err = sendSocket(line, r)
		}
	}
}

func raiseLoopback() error {
	socket, err := unix.Socket(unix.AF_INET, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, 0)
	if err != nil {
		return err
	}
	defer unix.Close(socket)
	loopback, err := unix.NewIfreq("lo")
	if err != nil {
		return err
	}
	loopback.SetUint16(unix.IFF_UP | unix.IFF_LOOPBACK)
	return unix.IoctlIfreq(socket, unix.SIOCSIFFLAGS, loopback)
}

// startWarden makes it a child of the harness, which so waits for it as for any other.
func startWarden(line *os.File) reply {
	defer line.Close()
	started, err := warden.Spawn(line, syscall.SysProcAttr{Cloneflags: syscall.CLONE_PARENT})
	if err != nil {
		return reply{Error: err.Error()}
	}
	defer started.Release() //nolint:errcheck // It only closes a descriptor.
	return reply{PID: started.Pid}
}

func sendSocket(line *net.UnixConn, r request) (err error) {
	var socket io.Closer
	if r.Listen != "" {
		socket, err = net.Listen("tcp", r.Listen)
	} else {
		socket, err = net.DialTimeout("tcp", r.Dial, time.Second)
	}
	if err != nil {
		return send(line, reply{Error: err.Error()}, nil)
	}
	defer socket.Close()
	file, _ := socket.(syscall.Conn)
	return send(line, reply{}, file)
}
