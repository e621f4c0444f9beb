package netns

import (
	"errors"
	"fmt"
	"net/netip"
	"os"
	"os/exec"
	"path/filepath"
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
// No other call may be under way.
func (n *Network) Join(link Link, dir string) error {
	n.keeper.isJoined = true
	// The machine's nsswitch.conf may hand names to a daemon outside.
	err := errors.Join(os.MkdirAll(dir, 0o700),
		os.WriteFile(filepath.Join(dir, resolverFile), []byte(link.Resolver), 0o644),
		os.WriteFile(filepath.Join(dir, switchFile), []byte("passwd: files\ngroup: files\nhosts: files dns\n"), 0o644))
	if err == nil {
		_, _, err = n.keeper.ask(request{Resolver: dir}, nil)
	}
	if err == nil {
		n.keeper.wardens.DismissIdle() // They see the machine's files.
		err = n.keeper.addLink(link)
	}
	if err != nil {
		return fmt.Errorf("join a network to the pods': %w", err)
	}
	return nil
}

const resolverFile, switchFile = "resolv.conf", "nsswitch.conf"
