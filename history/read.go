package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"sync"
)

// maxEventBytes bounds one line. A Kubernetes object is at most 3 MiB.
const maxEventBytes = 64 << 20

// Load reads a history file.
func Load(path string) (*History, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer file.Close()
	h, err := Read(file)
	if err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return h, nil
}

// Read parses a history. One that a crash cut off is read up to its last whole
// line, and has no end marker. Damage anywhere else is an error.
func Read(r io.Reader) (*History, error) {
	var unterminated bool
	lines := bufio.NewScanner(r)
	lines.Buffer(make([]byte, 1<<16), maxEventBytes)
	lines.Split(func(data []byte, atEOF bool) (int, []byte, error) {
		advance, line, err := bufio.ScanLines(data, atEOF)
		unterminated = advance > 0 && data[advance-1] != '\n'
		return advance, line, err
	})

	h := &History{}
	var batch batch
	number, started := 0, false
	for lines.Scan() {
		number++
		text := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(text) == 0 || started && unterminated && !json.Valid(text) {
			continue
		}
		if !started {
			if err := checkFormat(text); err != nil {
				return nil, fmt.Errorf("line %d: %w", number, err)
			}
			started = true
		}
		if batch.add(number, text); len(batch.text) >= batchBytes {
			if err := batch.moveTo(h); err != nil {
				return nil, err
			}
		}
	}
	if err := batch.moveTo(h); err != nil {
		return nil, err
	}
	switch err := lines.Err(); {
	case errors.Is(err, bufio.ErrTooLong):
		return nil, fmt.Errorf("line %d: an event is larger than the limit of %d MiB", number+1, maxEventBytes>>20)
	case err != nil:
		return nil, err
	case len(h.Events) == 0:
		return nil, errors.New("the history is empty")
	}
	return h, nil
}

// batch is lines that are decoded side by side, since decoding is most of the
// time that checking a history takes.
type batch struct {
	text  []byte
	lines []line
}

const batchBytes = 1 << 20

type line struct {
	// from and to are its place in the batch's text.
	number, from, to int
	event            *Event
	err              error
}

func (b *batch) add(number int, text []byte) {
	b.lines = append(b.lines, line{number: number, from: len(b.text), to: len(b.text) + len(text), event: new(Event)})
	b.text = append(b.text, text...)
}

func (b *batch) moveTo(h *History) error {
	var decoders sync.WaitGroup
	for share := range slices.Chunk(b.lines, 256) {
		decoders.Go(func() {
			for i, l := range share {
				share[i].err = json.Unmarshal(b.text[l.from:l.to], l.event)
			}
		})
	}
	decoders.Wait()
	for _, l := range b.lines {
		if l.err == nil {
			l.err = h.add(l.event)
		}
		if l.err != nil {
			return fmt.Errorf("line %d: %w", l.number, l.err)
		}
	}
	b.text, b.lines = b.text[:0], b.lines[:0]
	return nil
}

// checkFormat reads the version alone, since a newer header may differ in
// every other way.
func checkFormat(line []byte) error {
	var first struct{ Header struct{ Format int } }
	if err := json.Unmarshal(line, &first); err != nil || first.Header.Format < 1 {
		return errors.New("this is no racelab history: it does not start with a header")
	}
	if first.Header.Format > Format {
		return fmt.Errorf("history format %d is newer than format %d, which this racelab reads; upgrade racelab",
			first.Header.Format, Format)
	}
	return nil
}
