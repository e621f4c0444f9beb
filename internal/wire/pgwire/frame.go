// Package pgwire follows a Postgres connection, and describes its statements
// and their results in a history's terms.
package pgwire

import (
	"encoding/binary"
	"fmt"
	"io"
	"slices"
	"strings"
)

// maxMessageBytes is the server's own limit.
const maxMessageBytes = 1 << 30

// The codes that ask for encryption in place of a start-up message.
const (
	sslRequest = 80877103
	gssRequest = 80877104
)

// Frame is one message as it was sent: a type byte, a length and a body.
type Frame []byte

// Type returns the message's type byte.
func (f Frame) Type() byte { return f[0] }

func (f Frame) body() []byte { return f[5:] }

// ReadFrame reads one message.
func ReadFrame(r io.Reader) (Frame, error) { return readSized(r, 5) }

// ReadBatch reads a client's messages up to the first that the server may not sit on.
func ReadBatch(r io.Reader) ([]Frame, error) {
	frames := make([]Frame, 0, 5)
	for {
		frame, err := ReadFrame(r)
		if err != nil {
			return nil, err
		}
		frames = append(frames, frame)
		// The server owes no answer to these until a Sync or a Flush.
		if strings.IndexByte("PBDEC", frame.Type()) < 0 {
			return frames, nil
		}
	}
}

// Backend returns the process id of the server's backend, if the message is the one that tells it.
func (f Frame) Backend() (pid uint32, tells bool) {
	if f.Type() != 'K' || len(f.body()) < 4 {
		return 0, false
	}
	return binary.BigEndian.Uint32(f.body()), true
}

// ReadStartup reads a connection's first message, and returns it unchanged. If the client asks for
// TLS, it goes on with what encrypt returns. It declines that if encrypt is nil, and GSSAPI always.
func ReadStartup(client io.ReadWriter, encrypt func() io.ReadWriter) ([]byte, error) {
	for {
		message, err := readSized(client, 4)
		if err != nil || len(message) != 8 {
			return message, err
		}
		code, answer := binary.BigEndian.Uint32(message[4:]), byte('N')
		if code != sslRequest && code != gssRequest {
			return message, nil
		}
		if code == sslRequest && encrypt != nil {
			answer = 'S'
		}
		if _, err := client.Write([]byte{answer}); err != nil {
			return nil, err
		}
		if answer == 'S' {
			client, encrypt = encrypt(), nil
		}
	}
}

// readSized reads a head that ends in a length, and the body that follows.
func readSized(r io.Reader, headBytes int) ([]byte, error) {
	head := make([]byte, headBytes)
	if _, err := io.ReadFull(r, head); err != nil {
		return nil, err
	}
	size := int64(binary.BigEndian.Uint32(head[headBytes-4:])) - 4
	if size < 0 || size > maxMessageBytes {
		return nil, fmt.Errorf("a Postgres message claims a length of %d bytes", size+4)
	}
	// The buffer grows with what arrives, not with what the head claims.
	message := head
	for size > 0 {
		start, part := len(message), int(min(size, 1<<16))
		message = slices.Grow(message, part)[:start+part]
		if _, err := io.ReadFull(r, message[start:]); err != nil {
			return nil, err
		}
		size -= int64(part)
	}
	return message, nil
}
