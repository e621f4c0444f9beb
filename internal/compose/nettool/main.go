// Command nettool does the two jobs that the Compose stack's images, which have
// no shell, cannot do by themselves.
//
//	nettool probe URL   succeeds if a server is ready; it is the health check
//	nettool route       gives each pair of etcd members a toxiproxy link of its own
//
// All members must know each other by the same peer URLs, so a URL cannot name a
// link. Member i has port 1080+i of the router as its HTTP_PROXY, and the peer
// URL of member j has port j+1:
//
//	m0 -> router:1080 -> toxiproxy:23801 (link m0-m1) -> m1:2380
package main

import (
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/racelab/racelab/internal/wire/socks"
)

const (
	members                = 3
	firstRouter, firstLink = 1080, 23800
	timeout                = 3 * time.Second
)

func main() {
	err := errors.New("usage: nettool probe URL | nettool route")
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "probe":
		err = probe(args[1])
	case len(args) == 1 && args[0] == "route":
		err = route()
	}
	if err != nil {
		log.Fatal(err)
	}
}

func probe(target string) error {
	address, err := url.Parse(target)
	if err != nil {
		return err
	}
	switch address.Scheme {
	case "tcp", "postgres":
		conn, err := net.DialTimeout("tcp", address.Host, timeout)
		if err != nil {
			return err
		}
		if address.Scheme == "postgres" {
			err = greetPostgres(conn)
		}
		return errors.Join(err, conn.Close())
	}
	//nolint:gosec // It asks its own container whether it is ready, and sends no credentials.
	client := http.Client{Timeout: timeout, Transport: &http.Transport{TLSClientConfig: &tls.Config{InsecureSkipVerify: true}}}
	response, err := client.Get(target)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode != http.StatusOK {
		return fmt.Errorf("%s: %s", target, response.Status)
	}
	return nil
}

// greetPostgres sends a start-up message. A server that is ready asks for a
// password, and one that is still starting sends an error.
func greetPostgres(conn net.Conn) error {
	const startup = "\x00\x00\x00\x17" + "\x00\x03\x00\x00" + "user\x00postgres\x00\x00"
	if _, err := io.WriteString(conn, startup); err != nil {
		return err
	}
	// Hanging up on an unread reply would be a reset, which the server logs.
	var reply [512]byte
	if _, err := conn.Read(reply[:]); err != nil || reply[0] == 'R' {
		return err
	}
	return errors.New("the server accepts no connections yet")
}

func route() error {
	failed := make(chan error)
	for from := range members {
		listener, err := net.Listen("tcp", fmt.Sprint(":", firstRouter+from))
		if err != nil {
			return err
		}
		go func() {
			for {
				member, err := listener.Accept()
				if err != nil {
					failed <- err
					return
				}
				go forward(member, from)
			}
		}()
	}
	return <-failed
}

func forward(member net.Conn, from int) {
	defer member.Close()
	link, err := socks.Route(member, func(port int) (net.Conn, error) {
		return net.DialTimeout("tcp", fmt.Sprint("toxiproxy:", firstLink+10*from+port-1), timeout)
	})
	if err != nil {
		return // The member was refused, and tries again.
	}
	go func() {
		_, _ = io.Copy(link, member)
		_ = link.Close()
	}()
	_, _ = io.Copy(member, link)
}
