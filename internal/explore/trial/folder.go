package trial

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io/fs"
	"os"
	"path/filepath"

	"github.com/google/renameio/v2"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/output"
	"github.com/racelab/racelab/invariants"
)

const historyFile = "history.jsonl"

// Discard removes the history in a folder, with its logs.
func Discard(dir string) error {
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil // There is nothing to remove.
	}
	defer root.Close()
	logs, err := output.Logs(root, historyFile)
	for _, name := range append(logs, historyFile) {
		if removal := root.Remove(name); !errors.Is(removal, fs.ErrNotExist) {
			err = errors.Join(err, removal)
		}
	}
	return err
}

// Replace puts the history and the logs of one run in place of another's.
func Replace(dir, with string) error {
	if err := Discard(dir); err != nil {
		return err
	}
	return os.CopyFS(dir, os.DirFS(with))
}

// Amend adds to a stored history what only later runs could tell, so that it is
// still all that its verdict needs. It returns the new verdict.
func Amend(ctx context.Context, dir string, further []history.Event, end history.End) (invariants.Judgement, error) {
	path := filepath.Join(dir, historyFile)
	stored, err := history.Load(path)
	if err != nil {
		return invariants.Judgement{}, err
	}
	var events []history.Event
	last := stored.Events[len(stored.Events)-1]
	for _, e := range stored.Events[1:last.Seq] {
		events = append(events, *e)
	}
	for _, e := range append(further, history.Event{End: &end}) {
		e.At = last.At
		events = append(events, e)
	}
	amended, err := history.New(stored.Header(), events...)
	if err != nil {
		return invariants.Judgement{}, err
	}
	var text bytes.Buffer
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	for _, e := range amended.Events {
		if err := encoder.Encode(e); err != nil {
			return invariants.Judgement{}, err
		}
	}
	return invariants.Judge(ctx, amended), renameio.WriteFile(path, text.Bytes(), 0o644)
}
