package controller

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"

	"github.com/racelab/racelab/examples/etcd/internal/etcd"
)

// quorum is what a majority of the members knows.
type quorum struct {
	// Client is a member that has answered for it.
	etcd.Client
	members map[string]etcd.Member
	leader  string
	// following names the members that answer, and have a leader.
	following []string
}

func (q *quorum) names() []string { return slices.Sorted(maps.Keys(q.members)) }

func (p *pass) nameAt(index int) string { return fmt.Sprint(p.cluster.Name, "-", index) }

func (p *pass) urlOf(member string, port int) string {
	return fmt.Sprintf("http://%s.%s.%s.svc:%d", member, p.peers(), p.cluster.Namespace, port)
}

// nameOf reads the URL, since a member has no name until it has started.
func nameOf(member etcd.Member) string {
	name, _, _ := strings.Cut(strings.TrimPrefix(member.PeerURLs[0], "http://"), ".")
	return name
}

func isReady(pod *corev1.Pod) bool {
	return pod != nil && pod.DeletionTimestamp == nil && slices.ContainsFunc(pod.Status.Conditions, func(c corev1.PodCondition) bool {
		return c.Type == corev1.PodReady && c.Status == corev1.ConditionTrue
	})
}

func (p *pass) askMembers(ctx context.Context) *quorum {
	q, leaderID := &quorum{members: map[string]etcd.Member{}}, ""
	for _, name := range slices.Sorted(maps.Keys(p.pods)) {
		if !isReady(p.pods[name]) {
			continue
		}
		member := etcd.Client(p.urlOf(name, clientPort))
		leader, err := member.Leader(ctx)
		if err != nil || leader == "" {
			continue
		}
		if q.following = append(q.following, name); q.Client != "" {
			continue
		}
		if listed, err := member.Members(ctx); err == nil {
			q.Client, leaderID = member, leader
			for _, one := range listed {
				q.members[nameOf(one)] = one
			}
		}
	}
	for name, member := range q.members {
		if member.ID == leaderID {
			q.leader = name
		}
	}
	if q.Client == "" {
		return nil
	}
	return q
}

// isHealthy reports whether every member votes and answers, so that one may go.
func (p *pass) isHealthy() bool {
	return p.quorum != nil && !slices.ContainsFunc(p.quorum.names(), func(name string) bool {
		return p.quorum.members[name].IsLearner || !slices.Contains(p.quorum.following, name)
	})
}
