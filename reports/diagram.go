package reports

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/shorten"
	"github.com/racelab/racelab/invariants"
)

// diagram is a sequence diagram: time runs down, with a lane for each client
// and store.
type diagram struct {
	Lanes []lane
	Rows  []row
	// Shown counts those of the history's Events that the rows stand for.
	Shown, Events int
	// Summary is that of the violation, and Warning marks one that is only a warning.
	Summary string
	Warning bool
	// Break is the position of the event with which the invariant broke, or 0.
	Break int
}

type lane struct {
	Name, Store string
	// client is that of a session's lane.
	client string
	// calls marks a client, and asks one that calls an operator.
	calls, asks bool
}

// rowKind is also the row's class in the style sheet.
type rowKind string

const (
	stepRow   rowKind = "step"
	arrowRow  rowKind = "message"
	markRow   rowKind = "mark"
	faultRow  rowKind = "fault"
	healedRow rowKind = "healed"
	breakRow  rowKind = "break"
)

type row struct {
	Kind rowKind
	Seq  int
	At   time.Duration
	// Label and Result stand above and below the arrow.
	Label, Result string
	// Stopped marks a request that a gate kept from its server, and Reply an
	// arrow that comes back.
	Stopped, Reply bool
	Text, Permit   string
	Evidence       []string
	// Number counts the rows that hold evidence, from 1.
	Number int
	// Read is the position of a read to set beside the store's content, or 0.
	Read int
	// Span is the lanes from one end of the arrow to the other.
	Span     span
	Leftward bool
	Bands    []span

	from, to string
	place    int
}

// span is a range of lanes, with both ends in it.
type span struct{ First, Last int }

func drawDiagram(h *history.History, violation *invariants.Violation) diagram {
	s := tell(h, violation)
	d := diagram{Shown: len(s.picks), Events: len(h.Events)}
	homes := storeHomes(h)
	numbered, lastEvidence := 0, -1
	for _, group := range s.groups() {
		r := d.draw(s, group, homes)
		r.Seq, r.At, r.place = group[0].event.Seq, h.Events[group[0].place].At, group[0].place
		for _, b := range group {
			r.Evidence = append(r.Evidence, b.evidence...)
		}
		if len(r.Evidence) > 0 {
			numbered++
			r.Number, lastEvidence = numbered, len(d.Rows)
		} else if !s.servedFromPast(r.Read) && s.stale[r.Read] == "" {
			r.Read = 0
		}
		if r.Kind == faultRow {
			r.Evidence = slices.DeleteFunc(r.Evidence, func(text string) bool { return strings.TrimPrefix(text, "fault: ") == r.Text })
		}
		d.Rows = append(d.Rows, r)
	}
	if lastEvidence >= 0 {
		d.Break, d.Summary = s.last, violation.Summary
		d.Rows = slices.Insert(d.Rows, lastEvidence+1, row{
			Kind: breakRow, Seq: s.last, At: h.Events[s.last].At, Text: violation.Invariant, place: d.Rows[lastEvidence].place,
		})
	}
	d.layOut(s)
	return d
}

func (d *diagram) draw(s *excerpt, group []*pick, homes map[string]string) row {
	e := group[0].event
	mark := func(name, store, label, text string) row {
		d.lane(name, store)
		return row{Kind: markRow, from: name, to: name, Label: label, Text: text}
	}
	switch {
	case group[0].call != 0:
		return d.drawCall(s, group)
	case e.Shown != nil:
		call := s.h.Events[e.Shown.Call].Call
		d.connect(call.Client, call)
		label := describeShown(e.Shown)
		return row{
			Kind: arrowRow, Reply: true, from: call.Server, to: call.Client, Read: e.Seq,
			Label: "watch", Result: label, Text: fmt.Sprintf("%s → %s", call, label),
		}
	case s.expiries[e.Seq]:
		return mark(cmp.Or(homes[history.Etcd], history.Etcd), history.Etcd, "lease ends", "etcd: the lease of "+e.Change.Key+" ends, and the key goes with it")
	case e.Change != nil:
		c := e.Change
		return mark(cmp.Or(homes[c.Store], c.Store), c.Store, shortKey(c.Key), c.Store+": "+describeRecord(c.Record))
	case e.Snapshot != nil:
		return mark(e.Snapshot.Source, e.Snapshot.Store, "read directly",
			fmt.Sprintf("%s in %s holds %s", e.Snapshot.Store, e.Snapshot.Source, shorten.Count(len(e.Snapshot.Records), "item")))
	case e.Process != nil:
		return mark(e.Process.Name, "", string(e.Process.State), describeProcess(e.Process))
	case e.Fault != nil:
		return d.drawFault(s.h, e)
	case e.Note != nil:
		return row{Kind: stepRow, Text: e.Note.Text}
	case e.End != nil:
		return row{Kind: stepRow, Text: "The scenario ends."}
	default:
		return row{Kind: stepRow, Text: "The scenario begins."}
	}
}

func (d *diagram) drawCall(s *excerpt, group []*pick) row {
	op := s.h.Operation(group[0].call)
	has := func(e *history.Event) bool {
		return slices.ContainsFunc(group, func(b *pick) bool { return b.event == e })
	}
	if isUserStep(op.Call) {
		return d.drawUserStep(op, has(op.Ended))
	}
	d.connect(s.caller(op.Call), op.Call)
	r := row{Kind: arrowRow, from: s.caller(op.Call), to: op.Server, Label: shortCall(op.Call), Text: describeCall(op.Call)}
	kept := s.keptFromServer(op)
	switch {
	case has(op.Ended):
		r.Result, r.Text = shortResult(op), r.Text+" → "+describeResult(op)
		if how := s.stale[op.Began.Seq]; how != "" {
			r.Result, r.Text = "stale", r.Text+", "+how
		}
		// Only the reply is left to draw, unless the request had yet to arrive.
		r.Reply = !has(op.Began) && (!kept || op.Result.Outcome == history.Failed)
		if r.Reply {
			r.from, r.to = r.to, r.from
		}
	case !has(op.Began):
		r.Result, r.Text = "takes effect", r.Text+" takes effect"
	case kept:
		r.Stopped, r.Result = true, "stopped on its way"
	case op.Ended == nil:
		r.Result = "never answered"
	}
	if op.Store != "" && !op.Commits && op.Verb != "watch" && has(op.Ended) {
		r.Read = op.Began.Seq
	}
	return r
}

// drawUserStep marks the user's own lane, since such a call asks nothing of a server.
func (d *diagram) drawUserStep(op history.Operation, ended bool) row {
	own := d.lane(op.Client, "")
	own.calls, own.asks = true, true
	r := row{Kind: markRow, from: op.Client, to: op.Client, Label: op.Verb, Text: describeUserStep(op.Call)}
	switch failed := op.Result.Outcome != history.OK || op.Result.Error != ""; {
	case ended && failed:
		r.Label, r.Text = op.Verb+" fails", r.Text+" → "+strings.TrimSuffix("failed: "+shorten.Text(op.Result.Error, 200), ": ")
	case ended:
		r.Text += " → " + cmp.Or(shorten.Text(op.Result.Output.String(), 160), "done")
	}
	return r
}

func (s *excerpt) keptFromServer(op history.Operation) bool {
	// A conflict that another client made is the server's own answer.
	return s.actedOn(op.Began.Seq, "hold", "delay") || s.actedOn(op.Began.Seq, "fail") && !s.raced(op)
}

func (s *excerpt) servedFromPast(call int) bool { return s.actedOn(call, "time-travel") }

// actedOn reports whether a gate acted on the call with a fault of such a kind.
func (s *excerpt) actedOn(call int, kinds ...string) bool {
	return slices.ContainsFunc(s.faults, func(f history.FaultSpan) bool {
		return f.Fired.Fault.Call == call && slices.Contains(kinds, f.Planned.Fault.Kind)
	})
}

func (d *diagram) drawFault(h *history.History, e *history.Event) row {
	plan := e.Fault
	if plan.Phase != history.Planned {
		plan = h.Events[plan.Plan].Fault
	}
	if e.Fault.Phase == history.Ended {
		return row{Kind: healedRow, Text: faultText(plan)}
	}
	if len(plan.Parts) > 0 && e.Fault.Call == 0 && !slices.ContainsFunc(d.Lanes, func(l lane) bool { return l.client == plan.Parts[0] }) {
		d.lane(plan.Parts[0], "")
	}
	return row{Kind: faultRow, Text: faultText(plan), Permit: plan.Permit}
}

func (d *diagram) connect(caller string, call *history.Call) {
	client := d.lane(caller, "")
	client.client = call.Client
	client.calls, client.asks = true, client.asks || call.Store == ""
	d.lane(call.Server, call.Store)
}

// lane returns the named lane, which is valid until the next one is added.
func (d *diagram) lane(name, store string) *lane {
	i := d.index(name)
	if i < 0 {
		i, d.Lanes = len(d.Lanes), append(d.Lanes, lane{Name: name})
	}
	d.Lanes[i].Store = cmp.Or(d.Lanes[i].Store, store)
	return &d.Lanes[i]
}

func (d *diagram) index(name string) int {
	return slices.IndexFunc(d.Lanes, func(l lane) bool { return l.Name == name })
}

// layOut puts users first, then clients as they appear, then the stores. It also
// places arrows and bands.
func (d *diagram) layOut(s *excerpt) {
	depth := func(l lane) int {
		switch {
		case l.asks:
			return -1
		case l.calls:
			return 0
		case l.Store == "":
			return 1
		}
		return 2
	}
	slices.SortStableFunc(d.Lanes, func(a, b lane) int {
		if !a.calls && !b.calls {
			return cmp.Or(depth(a)-depth(b), compareIDs(a.Name, b.Name))
		}
		return depth(a) - depth(b)
	})
	for i := range d.Rows {
		r := &d.Rows[i]
		from, to := d.index(r.from), d.index(r.to)
		r.Span, r.Leftward = span{min(from, to), max(from, to)}, to < from
		if r.Kind == arrowRow && from == to {
			r.Kind = markRow
		}
		for _, f := range s.faults {
			if f.Fired.Seq <= r.place && r.place <= endOf(s.h, f).Seq {
				r.Bands = append(r.Bands, d.band(s.h, f))
			}
		}
	}
}

// band covers the lanes that a fault touches, or all if it names none of them.
func (d *diagram) band(h *history.History, f history.FaultSpan) span {
	parts := f.Planned.Fault.Parts
	if call := h.Events[f.Fired.Fault.Call].Call; call != nil {
		parts = []string{call.Client, call.Server}
	}
	var lanes []int
	for i, l := range d.Lanes {
		if slices.Contains(parts, l.Name) || slices.Contains(parts, l.client) {
			lanes = append(lanes, i)
		}
	}
	if len(lanes) == 0 {
		return span{0, len(d.Lanes) - 1}
	}
	return span{slices.Min(lanes), slices.Max(lanes)}
}

// storeHomes maps each store that only one server serves to that server, so
// that the two share a lane.
func storeHomes(h *history.History) map[string]string {
	homes := map[string]string{}
	for _, e := range h.Events {
		if e.Call == nil {
			continue
		}
		if home, known := homes[e.Call.Store]; !known {
			homes[e.Call.Store] = e.Call.Server
		} else if home != e.Call.Server {
			homes[e.Call.Store] = ""
		}
	}
	return homes
}
