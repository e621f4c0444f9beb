package main

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

type pod struct {
	network netns.NsHandle
	link    string
}

func (n *node) addPod(wanted nodeapi.Pod) (err error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.links++
	p := &pod{link: fmt.Sprint("pod", n.links)}
	if p.network, err = newPodNetwork(nodeapi.Link{Name: p.link, Peer: wanted.Address}, n.setup.Gateway); err != nil {
		return err
	}
	n.pods[wanted.ID] = p
	return nil
}

func (n *node) pod(id string) (*pod, error) {
	n.mu.Lock()
	defer n.mu.Unlock()
	if n.pods[id] == nil {
		return nil, errors.New("the pod has no network")
	}
	return n.pods[id], nil
}

func (n *node) removePod(id string) error {
	n.mu.Lock()
	p, all := n.pods[id], slices.Collect(maps.Values(n.containers))
	delete(n.pods, id)
	maps.DeleteFunc(n.containers, func(_ string, c *container) bool { return c.Pod == id })
	n.mu.Unlock()
	if p == nil {
		return nil
	}
	for _, c := range all {
		if c.Pod == id {
			_ = c.process.Kill() // It may have ended.
			<-c.ended
		}
	}
	// The kernel would take its time over the link of a closed namespace.
	link, err := netlink.LinkByName(p.link)
	if err == nil {
		err = netlink.LinkDel(link)
	}
	return errors.Join(err, p.network.Close())
}
