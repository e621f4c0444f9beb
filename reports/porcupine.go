package reports

import (
	"context"
	"io"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/invariants"
)

// porcupineTimeout keeps a second search for an order from holding up the report.
const porcupineTimeout = time.Minute

func porcupinePath(page string) string { return strings.TrimSuffix(page, ".html") + ".porcupine.html" }

// drawLinearization writes Porcupine's view beside the page at target, if the
// history was checked for linearizability.
func (p *page) drawLinearization(h *history.History, target string) {
	name := invariants.Linearizable{}.Name()
	i := slices.IndexFunc(h.Events, func(e *history.Event) bool { return e.Check != nil && e.Check.Invariant == name })
	if i < 0 || !slices.Contains(p.Checked, name) {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), porcupineTimeout)
	defer cancel()
	path := porcupinePath(target)
	declared, err := history.Decode[invariants.Linearizable](history.Value(h.Events[i].Check.Parameters))
	if err == nil {
		err = replaceFile(path, func(w io.Writer) error { return declared.Visualize(ctx, h, w) })
	}
	if err != nil {
		p.NoLinearization = err.Error()
		return
	}
	p.Linearization = filepath.Base(path)
}
