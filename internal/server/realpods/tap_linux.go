package realpods

import (
	"encoding/binary"
	"errors"
	"net"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// originalDestination asks the kernel where a connection was going before a rule led it here.
func originalDestination(conn net.Conn) (to netip.AddrPort, err error) {
	socket, isSocket := conn.(syscall.Conn)
	if !isSocket {
		return to, errors.ErrUnsupported
	}
	raw, err := socket.SyscallConn()
	if err != nil {
		return to, err
	}
	// No helper reads a sockaddr_in. This struct has room for one.
	var address *unix.IPv6Mreq
	var asked error
	err = raw.Control(func(descriptor uintptr) {
		address, asked = unix.GetsockoptIPv6Mreq(int(descriptor), unix.SOL_IP, unix.SO_ORIGINAL_DST)
	})
	if err := errors.Join(err, asked); err != nil {
		return to, err
	}
	return netip.AddrPortFrom(netip.AddrFrom4([4]byte(address.Multiaddr[4:8])), binary.BigEndian.Uint16(address.Multiaddr[2:])), nil
}
