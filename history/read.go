package history

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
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
	number := 0
	for lines.Scan() {
		number++
		line := bytes.TrimSpace(bytes.TrimPrefix(lines.Bytes(), []byte("\ufeff")))
		if len(line) == 0 {
			continue
		}
		if unterminated && len(h.Events) > 0 && !json.Valid(line) {
			break
		}
		if err := h.addLine(line); err != nil {
			return nil, fmt.Errorf("line %d: %w", number, err)
		}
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

func (h *History) addLine(line []byte) error {
	if len(h.Events) == 0 {
		if err := checkFormat(line); err != nil {
			return err
		}
	}
	e := new(Event)
	if err := json.Unmarshal(line, e); err != nil {
		return err
	}
	return h.add(e)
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
