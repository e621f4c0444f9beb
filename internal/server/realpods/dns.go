package realpods

import (
	"context"
	"encoding/binary"
	"io"
	"math"
	"net"
	"net/netip"
)

func (p *Pods) serveDNS(ctx context.Context) error {
	const port, datagramLimit = 53, 512
	address := netip.AddrPortFrom(p.options.resolver(), port)
	listener, err := p.node.Listen(ctx, address)
	if err != nil {
		return err
	}
	p.accept(listener, p.answerStream)
	socket, err := p.node.ListenUDP(ctx, address)
	if err != nil {
		return err
	}
	context.AfterFunc(p.life, func() { _ = socket.Close() })
	go func() {
		for buffer := make([]byte, 4<<10); ; {
			n, client, err := socket.ReadFrom(buffer)
			if err != nil {
				return
			}
			if reply := p.answer(buffer[:n], datagramLimit); reply != nil {
				_, _ = socket.WriteTo(reply, client) // The client asks again.
			}
		}
	}()
	return nil
}

func (p *Pods) answerStream(conn net.Conn) {
	for {
		var length uint16
		if binary.Read(conn, binary.BigEndian, &length) != nil {
			return
		}
		query := make([]byte, length)
		if _, err := io.ReadFull(conn, query); err != nil {
			return
		}
		reply := p.answer(query, math.MaxUint16)
		if _, err := conn.Write(append(binary.BigEndian.AppendUint16(nil, uint16(len(reply))), reply...)); err != nil {
			return
		}
	}
}

func (p *Pods) answer(query []byte, limit int) []byte {
	p.mu.Lock()
	if p.zone == nil {
		p.zone = p.directory.zone()
	}
	z := p.zone
	p.mu.Unlock()
	return z.answer(query, limit)
}
