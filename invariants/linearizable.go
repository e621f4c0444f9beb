package invariants

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"

	"github.com/racelab/racelab/history"
)

// searchTimeout bounds the search for one key's order.
const searchTimeout = time.Minute

// Linearizable says that the gets, puts, deletes and compare-and-swaps of each
// etcd key under Prefix have one order that respects real time. A swap compares
// values. A write of unknown outcome may take effect at any later time, or never.
type Linearizable struct {
	Prefix string `json:"prefix"`
}

// Name is "linearizable".
func (Linearizable) Name() string { return "linearizable" }

// register models one key. Its state is the value's JSON, or "" if the key is absent.
var register = porcupine.Model{
	Init: func() any { return "" },
	Step: func(state, input, _ any) (bool, any) {
		value, _ := state.(string)
		op, _ := input.(history.Operation)
		return step(value, op)
	},
	DescribeOperation: func(input, _ any) string {
		op, _ := input.(history.Operation)
		return describeAccess(op)
	},
}

func step(value string, op history.Operation) (possible bool, next string) {
	applies := true
	switch op.Verb {
	case "get":
		return valueRead(op) == value, value
	case "delete":
		applies = value != ""
	case "txn":
		applies = value == op.Input.String()
	}
	next = value
	if applies {
		next = op.Writes[0].Value.String()
	}
	return op.Result.Outcome == history.Unknown || op.Result.Committed == applies, next
}

func valueRead(op history.Operation) string {
	if len(op.Result.Records) == 0 {
		return ""
	}
	return op.Result.Records[0].Value.String()
}

func describeAccess(op history.Operation) string {
	result := "no change"
	if op.Result.Committed || op.Result.Outcome == history.Unknown {
		result = string(op.Result.Outcome)
	}
	switch op.Verb {
	case "get":
		return "get: " + cmp.Or(valueRead(op), "absent")
	case "txn":
		return fmt.Sprintf("swap %s for %s: %s", op.Input, op.Writes[0].Value, result)
	default:
		return strings.TrimSpace(op.Verb+" "+op.Writes[0].Value.String()) + ": " + result
	}
}

// accesses returns the calls that may have had or seen an effect, by key.
func (l Linearizable) accesses(h *history.History) map[string][]history.Operation {
	byKey := map[string][]history.Operation{}
	for op := range h.Operations() {
		read := op.Verb == "get" && op.Result.Outcome == history.OK
		write := len(op.Writes) == 1 && op.Result.Outcome != history.Failed
		if op.Store == history.Etcd && !op.Prefix && strings.HasPrefix(op.Key, l.Prefix) && (read || write) {
			byKey[op.Key] = append(byKey[op.Key], op)
		}
	}
	return byKey
}

func timed(ops []history.Operation) []porcupine.Operation {
	var all []porcupine.Operation
	clients := map[string]int{}
	for _, op := range ops {
		if _, known := clients[op.Client]; !known {
			clients[op.Client] = len(clients)
		}
		ended := int64(math.MaxInt32)
		if op.Result.Outcome == history.OK {
			ended = int64(op.Ended.Seq)
		}
		all = append(all, porcupine.Operation{ClientId: clients[op.Client], Input: op, Call: int64(op.Began.Seq), Return: ended})
	}
	return all
}

// Check implements [Invariant].
func (l Linearizable) Check(ctx context.Context, h *history.History) (*Violation, error) {
	ops, err := l.firstIllegal(ctx, h)
	if ops == nil {
		return nil, err
	}
	return explainIllegal(ops), nil
}

// firstIllegal returns the calls on a key that have no legal order, or nil.
func (l Linearizable) firstIllegal(ctx context.Context, h *history.History) (illegal []history.Operation, undecided error) {
	byKey := l.accesses(h)
	if len(byKey) == 0 {
		return nil, errors.New("no key was accessed")
	}
	for _, key := range slices.Sorted(maps.Keys(byKey)) {
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		switch porcupine.CheckOperationsTimeout(register, timed(byKey[key]), searchTimeout) {
		case porcupine.Illegal:
			return byKey[key], nil
		case porcupine.Unknown:
			undecided = fmt.Errorf("the search for an order of the calls on %s timed out", key)
		case porcupine.Ok:
		}
	}
	return nil, undecided
}

// explainIllegal looks for the plainest proof: a read from before a write that
// had been acknowledged when the read began.
func explainIllegal(ops []history.Operation) *Violation {
	key := ops[0].Key
	for _, read := range ops {
		for _, write := range ops {
			if read.Verb == "get" && write.Result.Committed && write.Ended.Seq < read.Began.Seq && read.Result.Revision < write.Result.Revision {
				return violation(fmt.Sprintf("%s read an old value of %s from %s, after a newer write had been acknowledged.", read.Client, key, read.Server),
					cite(write.Ended, "%s: %s, at revision %d", write.Client, describeAccess(write), write.Result.Revision),
					cite(read.Ended, "stale read: %s: %s, as of revision %d", read.Client, describeAccess(read), read.Result.Revision))
			}
		}
	}
	v := violation(fmt.Sprintf("No order of the %d calls on %s explains their results.", len(ops), key))
	for _, op := range ops[:min(len(ops), 20)] {
		v.Evidence = append(v.Evidence, cite(op.Began, "%s: %s", op.Client, describeAccess(op)))
	}
	return v
}

// Visualize writes Porcupine's page for the first key that has no legal order,
// or else for the busiest key.
func (l Linearizable) Visualize(ctx context.Context, h *history.History, w io.Writer) error {
	ops, err := l.firstIllegal(ctx, h)
	if err != nil {
		return err
	}
	if ops == nil {
		ops = slices.MaxFunc(slices.Collect(maps.Values(l.accesses(h))), func(a, b []history.Operation) int {
			return cmp.Or(len(a)-len(b), strings.Compare(a[0].Key, b[0].Key))
		})
	}
	// Porcupine's page takes descriptions for HTML.
	escaped := register
	escaped.DescribeOperation = func(input, output any) string { return asText.Replace(register.DescribeOperation(input, output)) }
	escaped.DescribeState = func(state any) string { return asText.Replace(fmt.Sprint(state)) }
	_, info := porcupine.CheckOperationsVerbose(escaped, timed(ops), searchTimeout)
	return porcupine.Visualize(escaped, info, w)
}

// asText swaps markup for look-alikes, which stay readable wherever the page puts them.
var asText = strings.NewReplacer("<", "‹", ">", "›", "&", "＆")
