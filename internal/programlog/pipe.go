package programlog

import (
	"io"
	"os"
	"syscall"
	"time"
)

// pipeBytes is the most that a pipe can hold.
const pipeBytes = 1 << 20

// Pipe returns a file for one run of a program to write to. Call drain once the
// program has ended: it closes the file, and returns when the log has all of the
// output. It does not wait for a helper that the program has left behind.
func (l *Log) Pipe() (file *os.File, drain func(), err error) {
	reader, writer, err := os.Pipe()
	if err != nil {
		return nil, nil, err
	}
	drained := make(chan struct{})
	go func() {
		defer reader.Close()
		_, _ = io.Copy(l, reader) // It ends with the output, or at drain's deadline.
		_ = reader.SetReadDeadline(time.Time{})
		l.readWaiting(reader)
		l.end()
		close(drained)
		_, _ = io.Copy(io.Discard, reader) // A helper would die of a closed pipe.
	}()
	return writer, func() {
		_ = writer.Close()
		_ = reader.SetReadDeadline(time.Now())
		<-drained
	}, nil
}

// readWaiting takes what is in the pipe now.
func (l *Log) readWaiting(reader *os.File) {
	raw, err := reader.SyscallConn()
	if err != nil {
		return
	}
	buffer := make([]byte, 32<<10)
	_ = raw.Control(func(fd uintptr) {
		for total := 0; total < pipeBytes; {
			n, _ := syscall.Read(int(fd), buffer) // The pipe does not block.
			if n <= 0 {
				return
			}
			_, _ = l.Write(buffer[:n])
			total += n
		}
	})
}
