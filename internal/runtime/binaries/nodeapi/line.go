package nodeapi

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"os"
	"syscall"
)

// A request and its reply have a connection to themselves, which the caller sends down
// the node's line. To close it gives the request up. Each message is one byte, with
// which a file may travel, and then JSON.

// Pair returns the two ends of a new connection.
func Pair() (ours *net.UnixConn, theirs *os.File, err error) {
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
	theirs = os.NewFile(uintptr(pair[1]), "line")
	if ours, err = Open(os.NewFile(uintptr(pair[0]), "line")); err != nil {
		return nil, nil, errors.Join(err, theirs.Close())
	}
	return ours, theirs, nil
}

// Open turns an end of a connection, which it closes, into the connection.
func Open(end *os.File) (*net.UnixConn, error) {
	defer end.Close()
	conn, err := net.FileConn(end)
	if err != nil {
		return nil, err
	}
	line, isUnix := conn.(*net.UnixConn)
	if !isUnix {
		return nil, errors.Join(fmt.Errorf("%s is no Unix socket", end.Name()), conn.Close())
	}
	return line, nil
}

// SendFile passes a copy of the file, which may be nil.
func SendFile(line *net.UnixConn, file syscall.Conn) error {
	if file == nil {
		_, err := line.Write([]byte{0})
		return err
	}
	raw, err := file.SyscallConn()
	if err != nil {
		return err
	}
	var sent error
	err = raw.Control(func(descriptor uintptr) {
		_, _, sent = line.WriteMsgUnix([]byte{0}, syscall.UnixRights(int(descriptor)), nil)
	})
	return errors.Join(err, sent)
}

// ReceiveFile returns what SendFile has passed.
func ReceiveFile(line *net.UnixConn) (*os.File, error) {
	control := make([]byte, syscall.CmsgSpace(4))
	n, controlled, _, _, err := line.ReadMsgUnix(make([]byte, 1), control)
	if err != nil {
		return nil, err
	} else if n == 0 {
		return nil, io.EOF
	}
	if messages, _ := syscall.ParseSocketControlMessage(control[:controlled]); len(messages) == 1 {
		if descriptors, _ := syscall.ParseUnixRights(&messages[0]); len(descriptors) == 1 {
			return os.NewFile(uintptr(descriptors[0]), "passed"), nil
		}
	}
	return nil, nil
}

// Send passes a message, and a copy of the file unless that is nil.
func Send[M Request | Reply](line *net.UnixConn, message M, file syscall.Conn) error {
	data, err := json.Marshal(message)
	if err != nil {
		return err
	}
	if err := SendFile(line, file); err != nil {
		return err
	}
	_, err = io.Copy(line, bytes.NewReader(data))
	return err
}

// Receive returns what Send has passed.
func Receive[M Request | Reply](line *net.UnixConn) (message M, file *os.File, err error) {
	if file, err = ReceiveFile(line); err != nil {
		return message, nil, err
	}
	if err := json.NewDecoder(line).Decode(&message); err != nil {
		_ = file.Close() // That of a nil file does nothing.
		return message, nil, err
	}
	return message, file, nil
}
