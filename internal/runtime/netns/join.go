package netns

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
	"slices"

	"github.com/racelab/racelab/internal/runtime/warden"
)

// Link is a veth pair from a namespace to that of a router.
type Link struct {
	// Router is a process in the other namespace. It gets the end with this Name, and has the address Gateway.
	Router  int
	Name    string
	Gateway netip.Addr
	// Address is that of our end, and Routed is all that is sent through the router.
	Address netip.Addr
	Routed  netip.Prefix
	// Resolver is the resolv.conf of the programs that start from now on.
	Resolver string
}

// Idler returns a command that does nothing, by which to find out whether one can be started in some way.
func Idler() *exec.Cmd { return &exec.Cmd{Path: self, Args: []string{idlerName}} }

// Join gives the namespace a way into another, which this user has made too. It keeps some files in dir.
func (n *Network) Join(link Link, dir string) error {
	view := &warden.View{Root: filepath.Join(dir, "root")}
	err := os.MkdirAll(view.Root, 0o700)
	// The machine's nsswitch.conf may hand names to a daemon outside.
	for name, text := range map[string]string{"resolv.conf": link.Resolver, "nsswitch.conf": "passwd: files\ngroup: files\nhosts: files dns\n"} {
		view.Mounts = append(view.Mounts, warden.Mount{From: filepath.Join(dir, name), To: "/etc/" + name, ReadOnly: true})
		err = errors.Join(err, os.WriteFile(filepath.Join(dir, name), []byte(text), 0o644))
	}
	if err != nil {
		return err
	}
	n.mu.Lock()
	defer n.mu.Unlock()
	n.joined = view
	if err := n.keeper.addLink(link); err != nil {
		return fmt.Errorf("join a network to the pods': %w", err)
	}
	return nil
}

// withResolver adds the files by which a program finds the names of a network that has been joined.
func (n *Network) withResolver(view *warden.View) *warden.View {
	n.mu.Lock()
	defer n.mu.Unlock()
	switch {
	case n.joined == nil:
		return view
	case view == nil:
		return n.joined
	}
	return &warden.View{Root: view.Root, Keep: view.Keep, Mounts: slices.Concat(n.joined.Mounts, view.Mounts)}
}
