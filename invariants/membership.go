package invariants

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/racelab/racelab/history"
)

// roles returns each member's role in a member list.
func roles(list *history.Event) map[string]string {
	byName := map[string]string{}
	for _, record := range list.Snapshot.Records {
		byName[record.Key], _ = history.Decode[string](record.Value)
	}
	return byName
}

func citePromotion(h *history.History, member string, before int) []Evidence {
	promotion, known := lastCall(h, before, func(op history.Operation) bool { return op.Verb == "promote" && (member == "" || op.Key == member) })
	if !known {
		return nil
	}
	return []Evidence{cite(promotion.Ended, "the promotion of %s is acknowledged", promotion.Key)}
}

// StoresAgree says that each v3 store that was read lists the members as the
// cluster last served them.
type StoresAgree struct{}

// Name is "stores-agree".
func (StoresAgree) Name() string { return "stores-agree" }

// Check implements [Invariant].
func (StoresAgree) Check(_ context.Context, h *history.History) (*Violation, error) {
	list, _, err := finalRecords(h, history.EtcdMembers, "")
	if err != nil {
		return nil, err
	}
	stores, err := finalSnapshots(h, history.EtcdStoredMembers)
	if err != nil {
		return nil, err
	}
	served := roles(list)
	for _, store := range stores {
		stored, source := roles(store), store.Snapshot.Source
		for _, member := range slices.Concat(slices.Sorted(maps.Keys(served)), slices.Sorted(maps.Keys(stored))) {
			if stored[member] == served[member] {
				continue
			}
			was, is := cmp.Or(served[member], "stranger"), cmp.Or(stored[member], "stranger")
			return violation(fmt.Sprintf("The cluster served %s as a %s, but the v3 store of %s has it as a %s.", member, was, source, is),
				append(citePromotion(h, member, list.Seq),
					cite(list, "%s lists %s as a %s", list.Snapshot.Source, member, was),
					cite(store, "the v3 store of %s has %s as a %s", source, member, is))...), nil
		}
	}
	return nil, nil
}

// VotersStayVoters says that no member list shows a member as a learner once
// its promotion has been acknowledged.
type VotersStayVoters struct{}

// Name is "voters-stay-voters".
func (VotersStayVoters) Name() string { return "voters-stay-voters" }

// Check implements [Invariant].
func (VotersStayVoters) Check(_ context.Context, h *history.History) (*Violation, error) {
	promoted := map[string]bool{}
	for _, e := range h.Events {
		if e.Return != nil && e.Return.Outcome == history.OK && h.Operation(e.Return.Call).Verb == "promote" {
			promoted[h.Operation(e.Return.Call).Key] = true
		}
		if e.Snapshot == nil || e.Snapshot.Store != history.EtcdMembers {
			continue
		}
		listed := roles(e)
		for _, member := range slices.Sorted(maps.Keys(listed)) {
			if promoted[member] && listed[member] == history.Learner {
				return violation(fmt.Sprintf("%s was promoted, and %s later served it as a learner.", member, e.Snapshot.Source),
					append(citePromotion(h, member, e.Seq), cite(e, "%s lists %s as a learner", e.Snapshot.Source, member))...), nil
			}
		}
	}
	_, err := finalSnapshots(h, history.EtcdMembers)
	return nil, err
}

// MembersRestart says that no etcd member ends by itself, as one does that
// cannot start on its own data.
type MembersRestart struct{}

// Name is "members-restart".
func (MembersRestart) Name() string { return "members-restart" }

// Check implements [Invariant].
func (MembersRestart) Check(_ context.Context, h *history.History) (*Violation, error) {
	for _, e := range h.Events {
		if p := e.Process; p != nil && p.State == history.Exited && strings.HasPrefix(p.Release, "etcd") {
			return violation(fmt.Sprintf("%s could not start on its own data with %s: %s.", p.Name, p.Release, lastError(p.Log)),
				append(citePromotion(h, "", e.Seq), cite(e, "%s exits with status %d", p.Name, p.Status))...), nil
		}
	}
	return nil, nil
}

// lastError returns the last error in etcd's JSON log, or else its last line.
func lastError(log string) string {
	lines := strings.Split(log, "\n")
	for _, line := range slices.Backward(lines) {
		if entry, _ := history.Decode[struct{ Error string }](history.Value(line)); entry.Error != "" {
			return entry.Error
		}
	}
	return lines[len(lines)-1]
}

// MembersAgree says that, at the end, all etcd members hold the same keys and
// values at the same revisions.
type MembersAgree struct{}

// Name is "members-agree".
func (MembersAgree) Name() string { return "members-agree" }

// Check implements [Invariant].
func (MembersAgree) Check(_ context.Context, h *history.History) (*Violation, error) {
	snapshots, err := finalSnapshots(h, history.Etcd)
	if err != nil {
		return nil, err
	}
	if len(snapshots) < 2 {
		return nil, errors.New("only one member was read")
	}
	first := snapshots[0]
	for _, other := range snapshots[1:] {
		key, differ := firstDifference(first.Snapshot.Records, other.Snapshot.Records)
		if !differ {
			continue
		}
		v := violation(fmt.Sprintf("Members %s and %s disagree about %s.", first.Snapshot.Source, other.Snapshot.Source, key),
			citeHolding(first, key), citeHolding(other, key))
		for op := range h.Operations() {
			if op.Result.Outcome == history.Failed && slices.ContainsFunc(op.Writes, func(r history.Record) bool { return r.Key == key }) {
				v.Evidence = append(v.Evidence, cite(op.Ended, "%s rejects a %s that writes %s: %s", op.Server, op.Verb, key, op.Result.Error))
				break
			}
		}
		return v, nil
	}
	return nil, nil
}

func sameRecord(a, b history.Record) bool {
	return a.Key == b.Key && a.Revision == b.Revision && a.Deleted == b.Deleted && bytes.Equal(a.Value, b.Value)
}

// firstDifference compares two lists that are sorted by key.
func firstDifference(a, b []history.Record) (key string, differ bool) {
	for i := range max(len(a), len(b)) {
		switch {
		case i >= len(a):
			return b[i].Key, true
		case i >= len(b):
			return a[i].Key, true
		case !sameRecord(a[i], b[i]):
			return min(a[i].Key, b[i].Key), true
		}
	}
	return "", false
}

func citeHolding(snapshot *history.Event, key string) Evidence {
	for _, record := range snapshot.Snapshot.Records {
		if record.Key == key {
			return cite(snapshot, "%s has %s = %s, from revision %d", snapshot.Snapshot.Source, key, record.Value, record.Revision)
		}
	}
	return cite(snapshot, "%s has no %s", snapshot.Snapshot.Source, key)
}
