package netns

import (
	"encoding/binary"
	"errors"
	"net"
	"os"
	"path/filepath"
	"slices"
	"syscall"

	"golang.org/x/sys/unix"
)

// coverResolver gives the keeper's thread, which starts the wardens, a mount namespace with the files.
func coverResolver(dir string) reply {
	err := unix.Unshare(unix.CLONE_NEWNS)
	if err == nil {
		err = unix.Mount("", "/", "", unix.MS_REC|unix.MS_SLAVE, "")
	}
	for _, name := range []string{resolverFile, switchFile} {
		if _, absent := os.Stat("/etc/" + name); err == nil && (absent == nil || name == resolverFile) {
			err = unix.Mount(filepath.Join(dir, name), "/etc/"+name, "", unix.MS_BIND, "")
		}
	}
	if err != nil {
		return reply{Error: "cover /etc/resolv.conf: " + err.Error()}
	}
	return reply{}
}

// A veth pair takes rights over the user namespaces of both its ends. Neither the keeper nor
// the router has those, but this process has, as the owner of both. So it sends the three
// messages itself, on a socket that the keeper has opened.

func sendRoutingSocket(line *net.UnixConn) error {
	descriptor, err := unix.Socket(unix.AF_NETLINK, unix.SOCK_RAW|unix.SOCK_CLOEXEC, unix.NETLINK_ROUTE)
	if err != nil {
		return send(line, reply{Error: err.Error()}, nil)
	}
	socket := os.NewFile(uintptr(descriptor), "netlink")
	defer socket.Close()
	return send(line, reply{}, socket)
}

func (k *keeper) addLink(link Link) error {
	_, socket, err := k.ask(request{Routing: true}, nil)
	if err != nil {
		return err
	}
	defer socket.Close()
	const index, vethInfoPeer = 100, 1
	theirEnd := slices.Concat(
		encode(unix.IfInfomsg{}), attribute(unix.IFLA_IFNAME, []byte(link.Name+"\x00")), attribute(unix.IFLA_NET_NS_PID, encode(uint32(link.Router))))
	err = create(socket, unix.RTM_NEWLINK, encode(unix.IfInfomsg{Index: index, Flags: unix.IFF_UP, Change: unix.IFF_UP}),
		attribute(unix.IFLA_IFNAME, []byte("eth0\x00")),
		attribute(unix.IFLA_LINKINFO, attribute(unix.IFLA_INFO_KIND, []byte("veth")), attribute(unix.IFLA_INFO_DATA, attribute(vethInfoPeer, theirEnd))))
	if err != nil {
		return err
	}
	err = create(socket, unix.RTM_NEWADDR, encode(unix.IfAddrmsg{Family: unix.AF_INET, Prefixlen: 32, Index: index}), attribute(unix.IFA_LOCAL, link.Address.AsSlice()))
	if err != nil {
		return err
	}
	route := unix.RtMsg{
		Family: unix.AF_INET, Dst_len: uint8(link.Routed.Bits()), Table: unix.RT_TABLE_MAIN, Protocol: unix.RTPROT_STATIC, Type: unix.RTN_UNICAST, Flags: unix.RTNH_F_ONLINK,
	}
	return create(socket, unix.RTM_NEWROUTE, encode(route),
		attribute(unix.RTA_DST, link.Routed.Addr().AsSlice()), attribute(unix.RTA_GATEWAY, link.Gateway.AsSlice()), attribute(unix.RTA_OIF, encode(uint32(index))))
}

func encode[T uint32 | unix.NlMsghdr | unix.RtAttr | unix.IfInfomsg | unix.IfAddrmsg | unix.RtMsg](value T) []byte {
	data, _ := binary.Append(nil, binary.NativeEndian, value) // Each has a fixed size.
	return data
}

func attribute(kind uint16, parts ...[]byte) []byte {
	value := slices.Concat(parts...)
	padding := make([]byte, -len(value)&(unix.RTA_ALIGNTO-1))
	return slices.Concat(encode(unix.RtAttr{Len: uint16(unix.SizeofRtAttr + len(value)), Type: kind}), value, padding)
}

func create(socket *os.File, kind uint16, parts ...[]byte) error {
	body, descriptor := slices.Concat(parts...), int(socket.Fd())
	header := unix.NlMsghdr{Len: uint32(unix.SizeofNlMsghdr + len(body)), Type: kind, Flags: unix.NLM_F_REQUEST | unix.NLM_F_ACK | unix.NLM_F_CREATE | unix.NLM_F_EXCL}
	// With an address, the rights that count are the sender's, and not those of whoever opened the socket.
	if err := unix.Sendto(descriptor, append(encode(header), body...), 0, &unix.SockaddrNetlink{Family: unix.AF_NETLINK}); err != nil {
		return err
	}
	buffer := make([]byte, 4<<10)
	n, err := unix.Read(descriptor, buffer)
	if err != nil {
		return err
	}
	answers, err := syscall.ParseNetlinkMessage(buffer[:n])
	if err != nil || len(answers) == 0 || answers[0].Header.Type != unix.NLMSG_ERROR {
		return errors.Join(errors.New("the kernel gave no acknowledgement"), err)
	}
	if code := int32(binary.NativeEndian.Uint32(answers[0].Data)); code != 0 {
		return syscall.Errno(-code)
	}
	return nil
}
