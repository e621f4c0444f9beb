// Package programlog takes a program's output, and keeps a bounded part of it
// without the values of Secrets.
package programlog

import (
	"bytes"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"time"

	"github.com/racelab/racelab/internal/redact"
)

const (
	// dumpBytes bounds the stacks of all of a program's goroutines.
	dumpBytes = 32 << 20
	// rewriteDelay is how far the file of a log that has been cut lags behind.
	rewriteDelay = time.Second
)

// Log is the output of one program, through all its restarts. It is safe for
// concurrent use.
//
// Its file never holds a value that is known: lines are redacted before they are
// written, and when a value becomes known after it was logged, the file is written
// again at once.
type Log struct {
	path    string
	secrets *redact.Known

	mu      sync.Mutex
	output  excerpt
	file    *os.File
	unwatch []func()
	// written is how much of an uncut output is in the file.
	written int
	// ended tells that no program is in the middle of a line.
	ended   bool
	rewrite *time.Timer
	err     error
}

// New returns a log that is kept in memory alone.
func New(secrets *redact.Known) *Log { return &Log{secrets: secrets, output: newExcerpt()} }

// Create returns a log that is kept in a file too.
//
// Until Close, an empty file that is named like one of an unfinished write stands
// beside it. If racelab is killed, that tells the next run whose log it is.
func Create(path string, secrets *redact.Known) (*Log, error) {
	l := New(secrets)
	l.path = path
	if err := os.WriteFile(l.mark(), nil, 0o600); err != nil {
		return nil, err
	}
	file, err := os.OpenFile(path, os.O_CREATE|os.O_WRONLY|os.O_TRUNC|os.O_APPEND, 0o600)
	if err != nil {
		return nil, errors.Join(err, os.Remove(l.mark()))
	}
	l.file = file
	l.unwatch = []func(){secrets.Watch(l.forget), redact.Everywhere().Watch(l.forget)}
	return l, nil
}

func (l *Log) mark() string {
	return filepath.Join(filepath.Dir(l.path), "."+filepath.Base(l.path)+"0000000000")
}

// Write never fails, since the program would. Close reports what did.
func (l *Log) Write(data []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for part := range slices.Chunk(data, endBytes) {
		l.output.add(part)
	}
	l.ended = false
	switch {
	case l.file == nil:
	case l.output.isWhole():
		l.appendLines()
	case l.rewrite == nil:
		l.rewrite = time.AfterFunc(rewriteDelay, func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.writeAll()
		})
	}
	return len(data), nil
}

// complete is how much of the recent output cannot end in half a value.
func (l *Log) complete() int {
	data := l.output.recent.data
	if l.ended {
		return len(data)
	}
	return bytes.LastIndexByte(data, '\n') + 1
}

func (l *Log) clean(text string) string { return redact.Everywhere().InText(l.secrets.InText(text)) }

func (l *Log) appendLines() {
	if end := l.complete(); end > l.written {
		l.put(l.clean(string(l.output.recent.data[l.written:end])))
		l.written = end
	}
}

func (l *Log) writeAll() {
	if l.rewrite != nil {
		l.rewrite.Stop()
		l.rewrite = nil
	}
	if l.file == nil {
		return
	}
	l.fail(l.file.Truncate(0))
	l.written = l.complete()
	l.put(l.output.text(l.written, l.clean))
}

func (l *Log) put(text string) {
	_, err := l.file.WriteString(text)
	l.fail(err)
}

func (l *Log) fail(err error) {
	if l.err == nil {
		l.err = err
	}
}

// forget takes a value that has just become known out of the file.
func (l *Log) forget() {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return
	}
	stored, err := os.ReadFile(l.path)
	if text := string(stored); err != nil || l.clean(text) != text {
		l.writeAll()
	}
}

// end is called when a program's output is complete.
func (l *Log) end() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.ended = true
	if l.file != nil && l.output.isWhole() {
		l.appendLines()
	} else {
		l.writeAll()
	}
}

// ExpectDump makes room for the stacks that a program prints at SIGQUIT.
func (l *Log) ExpectDump() {
	l.mu.Lock()
	defer l.mu.Unlock()
	l.output.endLimit = dumpBytes
}

// String returns what is kept of the output so far.
func (l *Log) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.output.text(len(l.output.recent.data), l.clean)
}

// Close completes the file. It does nothing for a log that has none.
func (l *Log) Close() error {
	for _, stop := range l.unwatch {
		stop()
	}
	l.end()
	l.forget() // A value of several lines may have come in several writes.
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.file == nil {
		return nil
	}
	l.fail(l.file.Close())
	l.file = nil
	_ = os.Remove(l.mark()) // It is gone if its folder is.
	return l.err
}
