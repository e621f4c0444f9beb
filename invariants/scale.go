package invariants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

// Scaling describes objects that list spec.datacenters, each with a child that is
// named OBJECT-DATACENTER.
type Scaling struct {
	// Clusters and Children are resources, such as "statefulsets.apps".
	Clusters string `json:"clusters"`
	Children string `json:"children"`
	// Operator is a client's name. Every other client is a user.
	Operator string `json:"operator"`
}

type clusterObject struct {
	Spec struct{ Datacenters []string }
}

// parentOf returns the key of a child's cluster, and the child's datacenter.
func (s Scaling) parentOf(childKey string) (cluster, datacenter string) {
	rest := strings.TrimPrefix(childKey, s.Children)
	dash := max(strings.LastIndexByte(rest, '-'), 0)
	return s.Clusters + rest[:dash], strings.TrimPrefix(rest[dash:], "-")
}

// edit is a list of datacenters that a user asked for, and the API server stored.
type edit struct {
	history.Operation
	datacenters []string
}

// edits returns each cluster's edits, in the order in which they committed.
func (s Scaling) edits(h *history.History) (map[string][]edit, error) {
	all := map[string][]edit{}
	for op := range h.Operations() {
		if op.Kind != s.Clusters || op.Client == s.Operator || !op.Commits || op.Result.Outcome == history.Failed {
			continue
		}
		if !op.Result.Committed || len(op.Result.Records) == 0 {
			all[op.Key] = append(all[op.Key], edit{Operation: op})
			continue
		}
		cluster, err := decodeRecord[clusterObject](op.Result.Records[0])
		if err != nil {
			return nil, err
		}
		all[op.Key] = append(all[op.Key], edit{op, cluster.Spec.Datacenters})
	}
	// With an edit of unknown outcome, nobody can say what the user's intent is.
	maps.DeleteFunc(all, func(_ string, edits []edit) bool {
		return slices.ContainsFunc(edits, func(e edit) bool { return !e.Result.Committed })
	})
	for _, edits := range all {
		slices.SortStableFunc(edits, func(a, b edit) int { return cmp.Compare(a.Result.Revision, b.Result.Revision) })
	}
	if len(all) == 0 {
		return nil, errors.New("no user's edit is known to have committed")
	}
	return all, nil
}

// ReachesIntent says that, at the end, a cluster's children are those of its
// user's last edit. The stored spec proves nothing: after a rollback it agrees
// with the children.
type ReachesIntent struct{ Scaling }

// Name is "reaches-intent".
func (ReachesIntent) Name() string { return "reaches-intent" }

// Check implements [Invariant].
func (r ReachesIntent) Check(_ context.Context, h *history.History) (*Violation, error) {
	end, children, err := finalRecords(h, history.Kubernetes, r.Children+"/")
	if err != nil {
		return nil, err
	}
	edits, err := r.edits(h)
	if err != nil {
		return nil, err
	}
	remaining := map[string][]string{}
	for _, child := range children {
		cluster, datacenter := r.parentOf(child.Key)
		remaining[cluster] = append(remaining[cluster], datacenter)
	}
	for _, key := range slices.Sorted(maps.Keys(edits)) {
		last := edits[key][len(edits[key])-1]
		asked, got := slices.Sorted(slices.Values(last.datacenters)), slices.Sorted(slices.Values(remaining[key]))
		if slices.Equal(asked, got) {
			continue
		}
		v := violation(fmt.Sprintf("The user asked for %s in cluster %s, and %d remain.", countOf(asked), baseName(key), len(got)),
			cite(last.Began, "%s asks for %v, which is stored at revision %d", last.Client, asked, last.Result.Revision),
			cite(end, "at the end there are %v", got))
		v.Evidence = append(v.Evidence, r.explainRollback(h, edits[key])...)
		return v, nil
	}
	return nil, nil
}

func countOf(datacenters []string) string {
	if len(datacenters) == 1 {
		return "1 datacenter"
	}
	return fmt.Sprintf("%d datacenters", len(datacenters))
}

func (r ReachesIntent) explainRollback(h *history.History, edits []edit) []Evidence {
	var evidence []Evidence
	previous, last := edits[max(0, len(edits)-2)], edits[len(edits)-1]
	for op := range h.Operations() {
		if op.Client != r.Operator || op.Key != last.Key || !op.Commits || op.Ended == nil || op.Ended.Seq < last.Began.Seq || len(op.Writes) == 0 {
			continue
		}
		written, _ := decodeRecord[clusterObject](op.Writes[0])
		if op.Result.Outcome == history.Failed && len(evidence) == 0 && slices.Equal(written.Spec.Datacenters, previous.datacenters) {
			evidence = append(evidence, cite(op.Began, "%s tries to record %v as applied, and fails: the edit has overtaken it", op.Client, written.Spec.Datacenters))
		}
		if op.Result.Committed && op.Result.Revision > last.Result.Revision && !slices.Equal(written.Spec.Datacenters, last.datacenters) {
			return append(evidence, cite(op.Began, "%s takes two edits for one, and writes %v back into the spec", op.Client, written.Spec.Datacenters))
		}
	}
	return nil
}

// OneStepAtATime says that, between two deletes of a cluster's children, the
// operator commits a write to the cluster object.
type OneStepAtATime struct{ Scaling }

// Name is "one-step-at-a-time".
func (OneStepAtATime) Name() string { return "one-step-at-a-time" }

// Check implements [Invariant].
func (o OneStepAtATime) Check(_ context.Context, h *history.History) (*Violation, error) {
	if h.End() == nil {
		return nil, errUnfinished // The reply to a write may be missing.
	}
	// A change is the operator's unless a user's call committed it.
	byUser := map[int64]bool{}
	for op := range h.Operations() {
		if op.Kind == o.Clusters && op.Client != o.Operator && op.Result.Committed {
			byUser[op.Result.Revision] = true
		}
	}
	steps := map[string][]int64{}
	for e := range h.Changes(history.Kubernetes, o.Clusters+"/") {
		if !byUser[e.Change.Revision] {
			steps[e.Change.Key] = append(steps[e.Change.Key], e.Change.Revision)
		}
	}
	lastDelete := map[string]*history.Event{}
	for e := range h.Changes(history.Kubernetes, o.Children+"/") {
		if !e.Change.Deleted {
			continue
		}
		cluster, datacenter := o.parentOf(e.Change.Key)
		if before := lastDelete[cluster]; before != nil {
			next, _ := slices.BinarySearch(steps[cluster], before.Change.Revision)
			if next == len(steps[cluster]) || steps[cluster][next] > e.Change.Revision {
				_, first := o.parentOf(before.Change.Key)
				return violation(fmt.Sprintf("Datacenters %s and %s of cluster %s were removed in one step.", first, datacenter, baseName(cluster)),
					cite(before, "%s is deleted", first), cite(e, "%s is deleted, with no write to the cluster object in between", datacenter)), nil
			}
		}
		lastDelete[cluster] = e
	}
	return nil, nil
}

// NoResurrection says that a child is created no more often than users' edits added it.
type NoResurrection struct{ Scaling }

// Name is "no-resurrection".
func (NoResurrection) Name() string { return "no-resurrection" }

// Check implements [Invariant].
func (n NoResurrection) Check(_ context.Context, h *history.History) (*Violation, error) {
	edits, err := n.edits(h)
	if err != nil {
		return nil, err
	}
	deleted, revived := map[string]*history.Event{}, map[string]int{}
	for e := range h.Changes(history.Kubernetes, n.Children+"/") {
		key := e.Change.Key
		before := deleted[key]
		delete(deleted, key)
		if e.Change.Deleted {
			deleted[key] = e
		}
		cluster, datacenter := n.parentOf(key)
		if e.Change.Deleted || before == nil || edits[cluster] == nil {
			continue
		}
		revived[key]++
		if revived[key] >= timesAdded(edits[cluster], datacenter) {
			return violation(fmt.Sprintf("Datacenter %s of cluster %s was removed and came back, although no user asked for it again.", datacenter, baseName(cluster)),
				cite(before, "%s is deleted", datacenter), cite(e, "%s is created again", datacenter)), nil
		}
	}
	return nil, nil
}

func timesAdded(edits []edit, datacenter string) int {
	added, listed := 0, false
	for _, e := range edits {
		now := slices.Contains(e.datacenters, datacenter)
		if now && !listed {
			added++
		}
		listed = now
	}
	return added
}
