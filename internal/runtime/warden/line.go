package warden

import (
	"bytes"
	"encoding/binary"
	"encoding/gob"
	"errors"
	"io"
	"net"
	"os"
	"runtime"
	"syscall"
)

// line joins the harness and one warden. An order is answered by a receipt, and
// later by an ending if the program has started.
type line = *net.UnixConn

// order asks for a program to be started. The file for its output comes with it.
type order struct {
	Path, Dir string
	Args, Env []string
	User      *syscall.Credential
	Kill      syscall.Signal
	View      *View
}

type receipt struct {
	PID   int
	Error string
}

type ending struct {
	Status syscall.WaitStatus
	// HasLeftovers tells that something that the program started may still run.
	HasLeftovers bool
}

func newLine() (ours line, theirs *os.File, err error) {
	// No other child may inherit an end, or the line would never close. macOS has no SOCK_CLOEXEC.
	syscall.ForkLock.RLock()
	pair, err := syscall.Socketpair(syscall.AF_UNIX, syscall.SOCK_STREAM, 0)
	if err == nil {
		syscall.CloseOnExec(pair[0])
		syscall.CloseOnExec(pair[1])
	}
	syscall.ForkLock.RUnlock()
	if err != nil {
		return nil, nil, err
	}
	if ours, err = lineOf(pair[0]); err != nil {
		return nil, nil, errors.Join(err, syscall.Close(pair[1]))
	}
	return ours, os.NewFile(uintptr(pair[1]), name), nil
}

func lineOf(descriptor int) (line, error) {
	file := os.NewFile(uintptr(descriptor), name)
	defer file.Close()
	conn, err := net.FileConn(file)
	opened, _ := conn.(line)
	return opened, err
}

// send writes the message's length, with a copy of the file if there is one, and then the message.
func send[M order | receipt | ending](to line, message M, file *os.File) error {
	var body bytes.Buffer
	if err := gob.NewEncoder(&body).Encode(message); err != nil {
		return err
	}
	var rights []byte
	if file != nil {
		rights = syscall.UnixRights(int(file.Fd()))
		defer runtime.KeepAlive(file)
	}
	if _, _, err := to.WriteMsgUnix(binary.BigEndian.AppendUint32(nil, uint32(body.Len())), rights, nil); err != nil {
		return err
	}
	_, err := to.Write(body.Bytes())
	return err
}

func receive[M order | receipt | ending](from line) (message M, file *os.File, err error) {
	length, control := make([]byte, 4), make([]byte, syscall.CmsgSpace(4))
	n, controlled, _, _, err := from.ReadMsgUnix(length, control)
	if err != nil {
		return message, nil, err
	}
	if attached, _ := syscall.ParseSocketControlMessage(control[:controlled]); len(attached) == 1 {
		if descriptors, _ := syscall.ParseUnixRights(&attached[0]); len(descriptors) == 1 {
			file = os.NewFile(uintptr(descriptors[0]), name)
		}
	}
	if _, err := io.ReadFull(from, length[n:]); err != nil {
		return message, file, err
	}
	err = gob.NewDecoder(io.LimitReader(from, int64(binary.BigEndian.Uint32(length)))).Decode(&message)
	return message, file, err
}
