package invariants

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

// UniqueAllocation says that no two live Services ever share an address.
type UniqueAllocation struct{ Pool }

// Name is "unique-allocation".
func (UniqueAllocation) Name() string { return "unique-allocation" }

// Check implements [Invariant].
func (u UniqueAllocation) Check(_ context.Context, h *history.History) (*Violation, error) {
	_, v, err := u.replay(h, func(a *allocations, touched []string) *Violation {
		for _, address := range touched {
			if len(a.owners[address]) < 2 {
				continue
			}
			first, second := a.owners[address][0], a.owners[address][1]
			cause, evidence := u.explainFree(h, a.freed[address], address, first)
			summary := fmt.Sprintf("Services %s and %s both hold %s%s.", baseName(first.Change.Key), baseName(second.Change.Key), address, cause)
			return violation(summary, append(evidence, citeOwner(first, address), citeOwner(second, address))...)
		}
		return nil
	})
	return v, err
}

// AllocationRecorded says that, at every revision, each live Service's bit is set.
type AllocationRecorded struct{ Pool }

// Name is "allocation-recorded".
func (AllocationRecorded) Name() string { return "allocation-recorded" }

// Check implements [Invariant].
func (r AllocationRecorded) Check(_ context.Context, h *history.History) (*Violation, error) {
	_, v, err := r.replay(h, func(a *allocations, touched []string) *Violation {
		for _, address := range touched {
			if len(a.owners[address]) == 0 || a.taken[address] {
				continue
			}
			owner := a.owners[address][0]
			cause, evidence := r.explainFree(h, a.freed[address], address, owner)
			summary := fmt.Sprintf("Service %s holds %s while the bitmap has it as free%s.", baseName(owner.Change.Key), address, cause)
			return violation(summary, append(evidence, citeOwner(owner, address))...)
		}
		return nil
	})
	return v, err
}

// LeaksFreed says that, at the end, every bit that is set has an owner.
type LeaksFreed struct{ Pool }

// Name is "leaks-freed".
func (LeaksFreed) Name() string { return "leaks-freed" }

// Check implements [Invariant].
func (l LeaksFreed) Check(_ context.Context, h *history.History) (*Violation, error) {
	end, _, err := finalRecords(h, history.Etcd, l.Bitmap)
	if err != nil {
		return nil, err
	}
	a, _, err := l.replay(h, func(*allocations, []string) *Violation { return nil })
	if err != nil {
		return nil, err
	}
	for _, address := range slices.Sorted(maps.Keys(a.taken)) {
		if len(a.owners[address]) == 0 {
			return violation(fmt.Sprintf("%s is still marked as taken at the end, although no Service holds it.", address),
				cite(a.set[address], "the bit of %s is set, at revision %d", address, a.set[address].Change.Revision),
				cite(end, "at the end it is still set, and has no owner")), nil
		}
	}
	return nil, nil
}

func citeOwner(write *history.Event, address string) Evidence {
	return cite(write, "Service %s is stored with %s, at revision %d", baseName(write.Change.Key), address, write.Change.Revision)
}

// explainFree traces the change that freed an owner's address back to the call
// that made it, and to the read that the call followed from.
func (p Pool) explainFree(h *history.History, freed *history.Event, address string, owner *history.Event) (cause string, evidence []Evidence) {
	if freed == nil {
		return "", nil
	}
	write, known := writerOf(h, freed.Change)
	if !known {
		return "", []Evidence{cite(freed, "%s is freed, at revision %d", address, freed.Change.Revision)}
	}
	name := baseName(owner.Change.Key)
	evidence = []Evidence{cite(write.Began, "%s writes a bitmap in which %s is free, at revision %d", write.Client, address, freed.Change.Revision)}
	list, listed := lastCall(h, write.Began.Seq, func(op history.Operation) bool {
		return op.Client == write.Client && op.Verb == "list" && (strings.HasPrefix(p.Services, op.Key) || strings.HasPrefix(op.Key, p.Services))
	})
	ownerWrite, ownerKnown := writerOf(h, owner.Change)
	switch {
	case owner.Change.Revision > freed.Change.Revision:
		if ownerKnown && ownerWrite.Began.Seq < write.Began.Seq {
			evidence = append(evidence, cite(ownerWrite.Began, "%s has set the bit of %s and sends Service %s, which has yet to arrive", ownerWrite.Client, address, name))
			evidence = append(evidence, p.citeConflicts(h, write, ownerWrite.Began.Seq)...)
		}
		if listed {
			evidence = append(evidence, cite(list.Ended, "overtaken read: %s lists the Services at revision %d, before %s is stored", list.Client, list.Result.Revision, name))
		}
		return fmt.Sprintf(", because %s freed it while the write of %s was still on its way", write.Client, name), evidence
	case listed && list.Result.Revision < owner.Change.Revision:
		evidence = append(evidence, cite(list.Ended, "stale read: %s lists the Services from %s, which is at revision %d and misses the write of %s at revision %d",
			list.Client, list.Server, list.Result.Revision, name, owner.Change.Revision))
		return fmt.Sprintf(", because %s freed it after a stale read from %s", write.Client, list.Server), evidence
	default:
		return fmt.Sprintf(", because %s cleared its bit after %s had taken it", write.Client, name), evidence
	}
}

// citeConflicts cites the writer's attempts on the bitmap that failed since the given position.
func (p Pool) citeConflicts(h *history.History, write history.Operation, since int) []Evidence {
	const most = 3
	var evidence []Evidence
	for _, e := range h.Events[since:write.Began.Seq] {
		if e.Call == nil || e.Call.Client != write.Client || e.Call.Key != p.Bitmap || !e.Call.Commits || len(evidence) == most {
			continue
		}
		if op := h.Operation(e.Seq); op.Result.Outcome == history.OK && !op.Result.Committed {
			evidence = append(evidence, cite(e, "attempt %d by %s to write the bitmap conflicts, so it tries again at once", len(evidence)+1, write.Client))
		}
	}
	return evidence
}
