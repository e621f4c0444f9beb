package netns

import (
	"encoding/binary"
	"errors"
	"net/netip"
	"syscall"

	"golang.org/x/sys/unix"
)

// loopbackListeners returns the loopback addresses at which this machine accepts TCP
// connections. It asks sock_diag(7), since /proc/net/tcp walks every connection too.
func loopbackListeners() ([]netip.AddrPort, error) {
	socket, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_DGRAM|unix.SOCK_CLOEXEC, unix.NETLINK_SOCK_DIAG)
	if err != nil {
		return nil, err
	}
	defer unix.Close(socket)
	four, err := listenersOf(socket, unix.AF_INET)
	six, _ := listenersOf(socket, unix.AF_INET6) // A kernel may have no IPv6.
	var addresses []netip.AddrPort
	for _, bound := range append(four, six...) {
		switch ip := bound.Addr().Unmap(); {
		case ip.IsLoopback():
			addresses = append(addresses, netip.AddrPortFrom(ip, bound.Port()))
		case ip == netip.IPv6Unspecified():
			addresses = append(addresses, netip.AddrPortFrom(netip.IPv6Loopback(), bound.Port()))
			fallthrough
		case ip.IsUnspecified():
			addresses = append(addresses, netip.AddrPortFrom(netip.AddrFrom4([4]byte{127, 0, 0, 1}), bound.Port()))
		}
	}
	return addresses, err
}

// diagRequest is struct inet_diag_req_v2 after its netlink header.
type diagRequest struct {
	Header           unix.NlMsghdr
	Family, Protocol uint8
	_                [2]byte
	States           uint32
	_                [48]byte
}

func listenersOf(socket int, family uint8) (bound []netip.AddrPort, err error) {
	query := diagRequest{Family: family, Protocol: unix.IPPROTO_TCP, States: 1 << unix.BPF_TCP_LISTEN}
	query.Header = unix.NlMsghdr{Len: uint32(binary.Size(query)), Type: unix.SOCK_DIAG_BY_FAMILY, Flags: unix.NLM_F_REQUEST | unix.NLM_F_DUMP}
	data, _ := binary.Append(nil, binary.NativeEndian, query)
	if _, err := unix.Write(socket, data); err != nil {
		return nil, err
	}
	for buffer := make([]byte, 32<<10); ; {
		n, err := unix.Read(socket, buffer)
		if err != nil {
			return nil, err
		}
		messages, err := syscall.ParseNetlinkMessage(buffer[:n])
		if err != nil {
			return nil, err
		}
		for _, message := range messages {
			switch {
			case message.Header.Type == unix.NLMSG_DONE && binary.NativeEndian.Uint32(message.Data) == 0:
				return bound, nil
			case message.Header.Type != unix.SOCK_DIAG_BY_FAMILY:
				return nil, errors.New("the kernel does not list its TCP sockets")
			}
			// In struct inet_diag_msg, the port is at 4 and the address at 8.
			ip := netip.AddrFrom16([16]byte(message.Data[8:]))
			if family == unix.AF_INET {
				ip = netip.AddrFrom4([4]byte(message.Data[8:]))
			}
			bound = append(bound, netip.AddrPortFrom(ip, binary.BigEndian.Uint16(message.Data[4:])))
		}
	}
}
