package racelab

import (
	"bufio"
	"io"
	"sync"
	"time"
)

// flushAfter bounds how long a line waits for its write, which would otherwise delay each call at the gate.
const flushAfter = 100 * time.Millisecond

// lineBuffer holds the lines of a history for a moment. After a failed write, every call fails.
type lineBuffer struct {
	mu    sync.Mutex
	held  *bufio.Writer
	timer *time.Timer
}

func newLineBuffer(to io.Writer) *lineBuffer {
	return &lineBuffer{held: bufio.NewWriterSize(to, 64<<10)}
}

func (b *lineBuffer) Write(line []byte) (int, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer == nil {
		b.timer = time.AfterFunc(flushAfter, func() { _ = b.Flush() })
	}
	return b.held.Write(line)
}

func (b *lineBuffer) Flush() error {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.timer != nil {
		b.timer.Stop()
		b.timer = nil
	}
	return b.held.Flush()
}
