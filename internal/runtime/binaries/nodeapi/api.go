// Package nodeapi is what racelab and its node program say to each other. Both are built
// from it, so it imports only the standard library.
package nodeapi

import (
	"net/netip"
	"syscall"
)

// The node program's first argument.
const (
	// Serve answers requests on descriptor 3. It must be the first process of new user,
	// network, mount and process namespaces. The path of runc follows.
	Serve = "serve"
	// Unpack reads an [ImageSource] from standard input, and prints an [Image].
	Unpack = "unpack"
)

// Scratch is the node's folder in memory. It hides the machine's folder of that name.
const Scratch = "/run"

// Request has exactly one field set.
type Request struct {
	// Setup comes first.
	Setup *Setup `json:",omitempty"`
	// Attach routes an address to a link that racelab has made.
	Attach *Link `json:",omitempty"`
	// Rules replace the earlier ones.
	Rules *Rules `json:",omitempty"`
	// Dial and Listen are answered with a socket.
	Dial   *Socket `json:",omitempty"`
	Listen *Socket `json:",omitempty"`

	AddPod *Pod `json:",omitempty"`
	// RemovePod kills the containers of the pod with this id, and takes away its network.
	RemovePod string `json:",omitempty"`
	// Start comes with the file for the container's output.
	Start *Container `json:",omitempty"`
	// Wait is answered once the container with this id has ended.
	Wait   string  `json:",omitempty"`
	Signal *Signal `json:",omitempty"`
	// Exec comes with the file for the command's output, and is answered once it has ended.
	Exec *Command `json:",omitempty"`
	// Stream comes with a connection, on which one exec or port-forward request of the kubelet's API is served.
	Stream *Stream `json:",omitempty"`
}

// Reply is the answer to any request.
type Reply struct {
	Error    string `json:",omitempty"`
	ExitCode int32  `json:",omitempty"`
}

// Setup describes the node's network.
type Setup struct {
	// Gateway is the pods' router.
	Gateway netip.Addr
	// Local are the node's own addresses, with the Services'. A call that no rule leads on is refused.
	Local []netip.Prefix
}

// Link is the node's end of a veth pair.
type Link struct {
	Name string
	// Peer is the address of the other end.
	Peer netip.Addr
}

// Rules say where packets go.
type Rules struct {
	Services []Service
	Cuts     []Cut
	// Tapped are the addresses whose TCP connections all lead to Tap.
	Tapped []netip.Addr
	Tap    netip.AddrPort
}

// Service spreads the connections to one port over its endpoints.
type Service struct {
	Address netip.AddrPort
	// Protocol is the number that an IP header has.
	Protocol  uint8
	Endpoints []netip.AddrPort
}

// Cut drops all packets between two addresses.
type Cut struct{ A, B netip.Addr }

// Socket is one in the node's network.
type Socket struct {
	// Network is "tcp" or "udp".
	Network string
	Address netip.AddrPort
	// From is the source of a dial.
	From netip.Addr
}

// Pod is the network that some containers share.
type Pod struct {
	ID      string
	Address netip.Addr
}

// Container is one run of one.
type Container struct {
	ID, Pod, Hostname string
	// Root holds the image's files, and stays as it is.
	Root     string
	ReadOnly bool
	Args     []string
	Env      []string
	Dir      string
	// User is USER or USER:GROUP, by name or number. NonRoot refuses user 0.
	User    string
	NonRoot bool
	Mounts  []Mount
}

// Mount shows a file or a folder in a container.
type Mount struct {
	From, To string
	// SubPath picks a part of From, which is made as a folder if it is absent.
	SubPath  string
	ReadOnly bool
}

// Signal goes to a container's first process, or to all.
type Signal struct {
	Container string
	Signal    syscall.Signal
	All       bool
}

// Command runs in a container, until it ends or the request is given up.
type Command struct {
	Container string
	Args      []string
}

// Stream is an exec into a container, or else a port-forward to the pod.
type Stream struct{ Pod, Container string }

// ImageSource has one of File and Reference.
type ImageSource struct {
	// File is an archive of `docker save`, or the folder of an OCI layout.
	File string
	// Reference is pulled from its registry. With a File, it picks one of several images.
	Reference string
	// Cache keeps a folder for each image.
	Cache string
}

// Image is one that has been unpacked.
type Image struct {
	Root                  string
	Entrypoint, Cmd, Env  []string
	User, Dir, StopSignal string
}
