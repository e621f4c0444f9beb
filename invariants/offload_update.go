package invariants

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"

	"github.com/racelab/racelab/history"
)

// NoLostUpdate says that every acknowledged change to a node is in the result,
// and that a finished node never goes back.
//
// A change is a user's call "update" on the workflow's key, whose input has
// "nodes". Only finishing a node and setting its message count, since a later
// change may overwrite any other.
type NoLostUpdate struct{ Offload }

// Name is "no-lost-update".
func (NoLostUpdate) Name() string { return "no-lost-update" }

// Check implements [Invariant].
func (n NoLostUpdate) Check(_ context.Context, h *history.History) (*Violation, error) {
	written, err := n.writtenRows(h)
	if err != nil {
		return nil, err
	}
	wentBack, err := n.goesBack(h, written)
	if err != nil {
		return nil, err
	}
	end, err := n.end(h)
	if err != nil && wentBack == nil {
		return nil, err
	}
	for op := range h.Operations() {
		w, exists := end.objects[op.Key]
		final, resolves := nodesOf(w, written)
		if op.Store != "" || op.Verb != "update" || !op.Acknowledged() || !exists || !resolves {
			continue
		}
		asked, err := history.Decode[struct{ Nodes nodeStatuses }](op.Input)
		if err != nil {
			return nil, err
		}
		for _, name := range slices.Sorted(maps.Keys(asked.Nodes)) {
			want, got := asked.Nodes[name], final[name]
			if want.finished() && want.Phase != got.Phase || want.Message != "" && want.Message != got.Message {
				return lostUpdate(op, name, cmp.Or(want.Message, want.Phase), end.objectsRead, wentBack), nil
			}
		}
	}
	if wentBack == nil {
		return nil, nil
	}
	return violation(fmt.Sprintf("Node %s of workflow %s had finished, and went back.", wentBack.node, baseName(wentBack.key)), wentBack.evidence...), nil
}

func lostUpdate(op history.Operation, node, value string, end *history.Event, wentBack *regression) *Violation {
	v := violation(fmt.Sprintf("The change of node %s in workflow %s to %s was acknowledged, and then lost.", node, baseName(op.Key), value),
		cite(op.Ended, "%s acknowledges that node %s is %s", op.Server, node, value),
		cite(end, "at the end, the workflow's nodes lack that change"))
	if wentBack != nil && wentBack.key == op.Key && wentBack.node == node {
		v.Evidence = append(v.Evidence, wentBack.evidence...)
	}
	return v
}

type regression struct {
	key, node string
	evidence  []Evidence
}

func (n NoLostUpdate) goesBack(h *history.History, written map[pointer]nodeRow) (*regression, error) {
	type state struct {
		change *history.Event
		nodes  nodeStatuses
	}
	previous := map[string]state{} // by uid
	for e := range h.Changes(history.Kubernetes, n.Workflows+"/") {
		w, err := decodeRecord[workflowObject](e.Change.Record)
		if err != nil {
			return nil, err
		}
		nodes, resolves := nodesOf(w, written)
		if !resolves {
			continue
		}
		before := previous[w.Metadata.UID]
		for _, name := range slices.Sorted(maps.Keys(before.nodes)) {
			if before.nodes[name].finished() && !nodes[name].finished() {
				return &regression{key: e.Change.Key, node: name, evidence: explainOverwrite(h, before.change, e, name)}, nil
			}
		}
		previous[w.Metadata.UID] = state{e, nodes}
	}
	return nil, nil
}

func explainOverwrite(h *history.History, finished, undone *history.Event, node string) []Evidence {
	evidence := []Evidence{cite(finished, "revision %d of the workflow has node %s finished", finished.Change.Revision, node)}
	write, known := writerOf(h, undone.Change)
	if !known {
		return append(evidence, cite(undone, "revision %d has it unfinished", undone.Change.Revision))
	}
	evidence = append(evidence, cite(write.Began, "%s points the workflow at nodes in which %s is unfinished, at revision %d", write.Client, node, undone.Change.Revision))
	read, known := lastCall(h, write.Began.Seq, func(op history.Operation) bool {
		return op.Client == write.Client && op.Verb == "get" && op.Key == write.Key && op.Result.Revision < finished.Change.Revision
	})
	if known {
		evidence = append(evidence, cite(read.Ended, "overtaken read: %s reads the workflow at revision %d, and builds on its nodes", read.Client, read.Result.Revision))
	}
	return evidence
}

// SurvivesOutage says that no workflow is left in the phase Error, which is final.
type SurvivesOutage struct{ Offload }

// Name is "survives-outage".
func (SurvivesOutage) Name() string { return "survives-outage" }

// Check implements [Invariant].
func (s SurvivesOutage) Check(_ context.Context, h *history.History) (*Violation, error) {
	for e := range h.Changes(history.Kubernetes, s.Workflows+"/") {
		w, err := decodeRecord[workflowObject](e.Change.Record)
		if err != nil {
			return nil, err
		}
		if w.Status.Phase == "Error" {
			return violation(fmt.Sprintf("Workflow %s ended in Error for good, although none of its steps failed.", baseName(e.Change.Key)),
				cite(e, "the workflow is marked Error: %s", w.Status.Message)), nil
		}
	}
	_, err := s.end(h)
	return nil, err
}
