package main

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"net"
	"net/netip"
	"os"
	"runtime"

	"github.com/vishvananda/netlink"
	"github.com/vishvananda/netns"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

// The node's network is a router with one veth pair for each pod, and no route out.

func setUpNetwork(setup nodeapi.Setup) error {
	// A new namespace starts with some of the machine's settings.
	err := errors.Join(
		setOwn("ipv4/ip_forward", "1"), setOwn("ipv4/icmp_ratelimit", "0"),
		setOwn("ipv4/conf/all/arp_ignore", "0"), setOwn("ipv4/conf/default/arp_ignore", "0"),
		setOwn("ipv4/conf/all/rp_filter", "0"), setOwn("ipv4/conf/default/rp_filter", "0"), turnOffIPv6())
	if err != nil {
		return err
	}
	loopback, err := raise("lo")
	for _, prefix := range setup.Local {
		if err == nil {
			err = netlink.AddrAdd(loopback, &netlink.Addr{IPNet: asNet(prefix)})
		}
	}
	return err
}

// setOwn sets a sysctl of the calling thread's network.
func setOwn(name, value string) error { return os.WriteFile("/proc/sys/net/"+name, []byte(value), 0) }

// turnOffIPv6 does so for new links, and leaves ::1.
func turnOffIPv6() error {
	if err := setOwn("ipv6/conf/default/disable_ipv6", "1"); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	return nil
}

func asNet(prefix netip.Prefix) *net.IPNet {
	return &net.IPNet{IP: prefix.Addr().AsSlice(), Mask: net.CIDRMask(prefix.Bits(), 32)}
}

func alone(address netip.Addr) *net.IPNet { return asNet(netip.PrefixFrom(address, 32)) }

func raise(name string) (netlink.Link, error) {
	link, err := netlink.LinkByName(name)
	if err == nil {
		err = netlink.LinkSetUp(link)
	}
	if err != nil {
		return nil, fmt.Errorf("bring up the link %s: %w", name, err)
	}
	return link, nil
}

func attach(to nodeapi.Link) error {
	link, err := raise(to.Name)
	if err != nil {
		return err
	}
	return netlink.RouteReplace(&netlink.Route{LinkIndex: link.Attrs().Index, Dst: alone(to.Peer), Scope: netlink.SCOPE_LINK})
}

// onOwnThread runs do on a thread that ends with it, so that do may change the thread's namespace.
func onOwnThread(do func() error) error {
	done := make(chan error)
	go func() {
		runtime.LockOSThread()
		done <- do()
	}()
	return <-done
}

// newPodNetwork returns a namespace whose eth0 is the other end of the node's link.
func newPodNetwork(link nodeapi.Link, gateway netip.Addr) (inside netns.NsHandle, err error) {
	err = onOwnThread(func() (err error) {
		if inside, err = netns.New(); err != nil {
			return err
		}
		// A container's user may listen on any port, as under containerd.
		return errors.Join(setOwn("ipv4/ip_unprivileged_port_start", "0"), turnOffIPv6())
	})
	if err != nil {
		return inside, fmt.Errorf("make a network namespace: %w", err)
	}
	pair := netlink.NewVeth(netlink.NewLinkAttrs())
	pair.Name, pair.PeerName, pair.PeerNamespace = link.Name, "eth0", netlink.NsFd(inside)
	if err := netlink.LinkAdd(pair); err != nil {
		return inside, errors.Join(fmt.Errorf("make a veth pair: %w", err), inside.Close())
	}
	if err := errors.Join(attach(link), within(inside, func() error { return setUpPodSide(link.Peer, gateway) })); err != nil {
		return inside, errors.Join(err, inside.Close())
	}
	return inside, nil
}

func within(network netns.NsHandle, do func() error) error {
	return onOwnThread(func() error {
		if err := netns.Set(network); err != nil {
			return err
		}
		return do()
	})
}

func setUpPodSide(address, gateway netip.Addr) error {
	if _, err := raise("lo"); err != nil {
		return err
	}
	link, err := raise("eth0")
	if err != nil {
		return err
	}
	if err := netlink.AddrAdd(link, &netlink.Addr{IPNet: alone(address)}); err != nil {
		return err
	}
	return netlink.RouteAdd(&netlink.Route{LinkIndex: link.Attrs().Index, Gw: gateway.AsSlice(), Flags: int(netlink.FLAG_ONLINK)})
}

func dial(ctx context.Context, to nodeapi.Socket) (socket, error) {
	return new(net.Dialer).DialTCP(ctx, "tcp4", netip.AddrPortFrom(to.From, 0), to.Address)
}

func listen(at nodeapi.Socket) (socket, error) {
	if at.Network == "udp" {
		return net.ListenUDP("udp4", net.UDPAddrFromAddrPort(at.Address))
	}
	return net.ListenTCP("tcp4", net.TCPAddrFromAddrPort(at.Address))
}
