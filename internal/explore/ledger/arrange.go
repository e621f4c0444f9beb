package ledger

import (
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"slices"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/output"
)

// Arrange moves each of the records into the folder of the scenario that it stands for,
// and each other run of a plan aside. No run may be under way.
func (l *Ledger) Arrange(byID map[string]*Record) error {
	homes, wanted := map[*Record]string{}, map[string]bool{}
	for id, r := range byID {
		homes[r] = filepath.Join(l.top, id)
		wanted[homes[r]] = true
	}
	for _, r := range l.records {
		stays := r.Dir == "" || r.Dir == homes[r] || r.Why.HasNoFault() && !wanted[r.Dir]
		if !stays {
			if err := r.move(l.aside(r.Why, r.Key)); err != nil {
				return err
			}
		}
	}
	for r, home := range homes {
		if err := r.move(home); err != nil {
			return err
		}
	}
	return nil
}

func (r *Record) move(to string) error {
	if r.Dir == to || r.Dir == "" {
		return nil
	}
	if err := os.MkdirAll(to, 0o750); err != nil {
		return err
	}
	if err := eachFile(r.Dir, func(name string) error { return os.Rename(filepath.Join(r.Dir, name), filepath.Join(to, name)) }); err != nil {
		return err
	}
	_ = os.Remove(r.Dir) // It stays if it holds more.
	r.Dir = to
	return nil
}

// WithChecks returns a copy of an ended history that also declares some checks, which
// only later runs made possible.
func WithChecks(h *history.History, later []history.Check) (*history.History, error) {
	if len(later) == 0 || h.End() == nil {
		return h, nil
	}
	var events []history.Event
	for _, e := range h.Events[1:] {
		events = append(events, *e)
	}
	for _, declared := range later {
		end := len(events) - 1
		events = slices.Insert(events, end, history.Event{At: events[end].At, Check: &declared})
	}
	return history.New(h.Header(), events...)
}

// WriteChecks puts such checks beside the history in a folder.
func WriteChecks(dir string, later []history.Check) error {
	if len(later) == 0 {
		return nil
	}
	return os.WriteFile(filepath.Join(dir, output.LaterChecksFile), append(history.ValueOf(later), '\n'), 0o644)
}

// ReadChecks returns those that lie beside a history, if any.
func ReadChecks(historyPath string) (later []history.Check, err error) {
	path := filepath.Join(filepath.Dir(historyPath), output.LaterChecksFile)
	data, err := os.ReadFile(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	if err := json.Unmarshal(data, &later); err != nil {
		return nil, fmt.Errorf("%s: %w", path, err)
	}
	return later, nil
}
