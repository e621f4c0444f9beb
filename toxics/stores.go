package toxics

import (
	"context"

	toxiproxy "github.com/Shopify/toxiproxy/v2/client"

	"github.com/racelab/racelab/history"
)

// StoreFate is a way in which a store, or a part of one, fails.
type StoreFate string

// The fates. Each is the kind of its fault in a history.
const (
	Compacted      StoreFate = "compaction"
	Upgraded       StoreFate = "rolling-upgrade"
	Restarted      StoreFate = "server-restart"
	BackendsEnded  StoreFate = "backend-ended"
	ReplicaLags    StoreFate = history.ReplicaLag
	FailedOver     StoreFate = "server-failover"
	APIServerLags  StoreFate = "apiserver-lag"
	QuorumLost     StoreFate = "no-quorum"
	memberIsolated StoreFate = history.Minority
)

var storePermits = map[StoreFate]string{
	Compacted:      "etcd may drop the revisions before the latest at any time, and a watch cannot resume from one of those.",
	Upgraded:       "A cluster is upgraded one member at a time, while it serves.",
	Restarted:      "A server may be restarted at any time, for an upgrade or a change of its settings.",
	BackendsEnded:  "An administrator, a pooler or a timeout may end any session, which rolls its transaction back and frees its locks.",
	ReplicaLags:    "Nothing bounds how far an asynchronous replica is behind its primary.",
	FailedOver:     "A replica may be promoted at any time, and the primary's address may lead to the demoted server for a while.",
	APIServerLags:  "Each API server has a cache of its own, which may lag without bound, and a client may be sent to any of them.",
	QuorumLost:     "etcd commits nothing while a majority of its members is away.",
	memberIsolated: "A member that is cut off from the majority goes on serving serializable reads from what it has, and its watches are silent.",
}

// FailStore runs do, which makes a store meet the fate, and records it as a fault that text describes.
// Healing calls undo, unless that is nil. The servers of package fixtures have a method for most fates.
func FailStore(recorder *history.Recorder, fate StoreFate, text string, parts []string, do func() error, undo func(context.Context) error) (*Fault, error) {
	if undo == nil {
		undo = func(context.Context) error { return nil }
	}
	return inject(recorder, history.Fault{Kind: string(fate), Text: text, Parts: parts, Permit: storePermits[fate]}, do, undo)
}

// Isolate is [Network.Cut] between an etcd member and its peers.
func (n *Network) Isolate(ctx context.Context, member string, peers ...string) (*Fault, error) {
	what := history.Fault{Kind: string(memberIsolated), Text: "cut " + member + " off from the other members", Permit: storePermits[memberIsolated]}
	return n.injectToxic(ctx, what, Between(member, peers...), "timeout", toxiproxy.Attributes{"timeout": 0})
}
