// Package socks is the server's half of a SOCKS5 CONNECT with no authentication,
// as far as Go's own client uses it.
package socks

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
)

const (
	version, connect, ipv4 = 5, 1, 1
	granted, refused       = 0, 5
)

// Route reads a client's request for an IPv4 address, and answers it with the
// result of dial, which is given the port that was asked for.
func Route(client io.ReadWriter, dial func(port int) (net.Conn, error)) (net.Conn, error) {
	var greeting [2]byte
	if _, err := io.ReadFull(client, greeting[:]); err != nil {
		return nil, err
	}
	if _, err := io.CopyN(io.Discard, client, int64(greeting[1])); err != nil {
		return nil, err
	}
	if _, err := client.Write([]byte{version, 0}); err != nil {
		return nil, err
	}
	var request [10]byte
	if _, err := io.ReadFull(client, request[:]); err != nil {
		return nil, err
	}
	if request[0] != version || request[1] != connect || request[3] != ipv4 {
		return nil, errors.New("not a SOCKS5 CONNECT to an IPv4 address")
	}
	reply := [10]byte{version, granted, 0, ipv4}
	server, err := dial(int(binary.BigEndian.Uint16(request[8:])))
	if err != nil {
		reply[1] = refused
	}
	_, _ = client.Write(reply[:]) // A broken client shows when it is next read.
	return server, err
}
