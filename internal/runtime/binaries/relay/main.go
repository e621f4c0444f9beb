// Command relay tunnels connections between the harness and the containers'
// internal network, which the host cannot reach on every engine.
//
//	harness -> 127.0.0.1:port -> relay door -> relay hub <-> servers
//
// The hub is on the internal network alone, and servers share its network
// namespace. The door is also on a network that can publish a port, and only
// forwards to the hub. Both end when the harness hangs up.
//
// The harness sends RELAY_TOKEN and a newline, then speaks yamux. Each stream
// starts with a line. "dial ADDRESS" and "listen ADDRESS" come from the harness
// and are answered with "ok" or an error. A listener lasts as long as its
// stream, and opens a stream that starts with "ADDRESS" for each connection.
//
// This file is embedded and built by itself, so it imports nothing of ours.
package main

import (
	"crypto/subtle"
	"fmt"
	"io"
	"log"
	"net"
	"os"
	"strings"
	"time"

	"github.com/hashicorp/yamux"
)

const address = ":7000"

func main() {
	harness, err := awaitHarness(os.Getenv("RELAY_TOKEN"))
	if err == nil {
		if len(os.Args) > 1 {
			err = door(harness, os.Args[1])
		} else {
			err = hub(harness)
		}
	}
	if err != nil {
		log.Fatal(err)
	}
}

func awaitHarness(token string) (net.Conn, error) {
	listener, err := net.Listen("tcp", address)
	if err != nil {
		return nil, err
	}
	defer listener.Close()
	for {
		conn, err := listener.Accept()
		if err != nil {
			return nil, err
		}
		_ = conn.SetReadDeadline(time.Now().Add(5 * time.Second))
		if subtle.ConstantTimeCompare([]byte(readLine(conn)), []byte(token)) == 1 {
			return conn, conn.SetReadDeadline(time.Time{})
		}
		_ = conn.Close()
	}
}

func door(harness net.Conn, hubHost string) error {
	conn, err := net.Dial("tcp", hubHost+address)
	for tries := 0; err != nil && tries < 500; tries++ {
		time.Sleep(20 * time.Millisecond)
		conn, err = net.Dial("tcp", hubHost+address)
	}
	if err != nil {
		return err
	}
	fmt.Fprintln(conn, os.Getenv("RELAY_TOKEN"))
	splice(harness, conn)
	return nil
}

func hub(harness net.Conn) error {
	fmt.Fprintln(harness, "ok")
	config := yamux.DefaultConfig()
	config.EnableKeepAlive, config.ConnectionWriteTimeout = false, time.Minute
	session, err := yamux.Server(harness, config)
	if err != nil {
		return err
	}
	for {
		stream, err := session.Accept()
		if err != nil {
			return fmt.Errorf("the harness hung up: %w", err)
		}
		go func() {
			defer stream.Close()
			if err := serve(session, stream); err != nil {
				fmt.Fprintln(stream, err)
			}
		}()
	}
}

func serve(session *yamux.Session, stream net.Conn) error {
	verb, target, _ := strings.Cut(readLine(stream), " ")
	if verb == "dial" {
		conn, err := net.DialTimeout("tcp", target, 5*time.Second)
		if err != nil {
			return err
		}
		fmt.Fprintln(stream, "ok")
		splice(stream, conn)
		return nil
	}
	listener, err := net.Listen("tcp", target)
	if err != nil {
		return err
	}
	defer listener.Close()
	fmt.Fprintln(stream, "ok")
	go announce(session, listener, target)
	_, _ = io.Copy(io.Discard, stream)
	return nil
}

func announce(session *yamux.Session, listener net.Listener, target string) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		stream, err := session.Open()
		if err != nil {
			return
		}
		fmt.Fprintln(stream, target)
		go splice(stream, conn)
	}
}

// readLine reads no further than the newline, since the rest is not its own.
func readLine(r io.Reader) string {
	var line []byte
	for b := []byte{0}; len(line) < 512; line = append(line, b[0]) {
		if _, err := io.ReadFull(r, b); err != nil || b[0] == '\n' {
			break
		}
	}
	return string(line)
}

func splice(a, b net.Conn) {
	go func() {
		_, _ = io.Copy(a, b)
		_ = a.Close()
	}()
	_, _ = io.Copy(b, a)
	_ = b.Close()
}
