package toxics

import (
	"net"
	"sync"
)

// watchedConn tells when it is closed.
type watchedConn struct {
	net.Conn
	closed func()
}

func (c watchedConn) Close() error {
	defer c.closed()
	return c.Conn.Close()
}

// singleListener yields one connection, and then blocks until it is closed.
type singleListener struct {
	pending chan net.Conn
	addr    net.Addr
	once    sync.Once
}

func newSingleListener(conn net.Conn) *singleListener {
	l := &singleListener{pending: make(chan net.Conn, 1), addr: conn.LocalAddr()}
	l.pending <- conn
	return l
}

func (l *singleListener) Accept() (net.Conn, error) {
	if conn, open := <-l.pending; open {
		return conn, nil
	}
	return nil, net.ErrClosed
}

func (l *singleListener) Close() error {
	l.once.Do(func() { close(l.pending) })
	return nil
}

func (l *singleListener) Addr() net.Addr { return l.addr }
