package runner

import (
	"errors"
	"math/rand/v2"
	"net"
	"net/netip"
	"strconv"
	"sync"
	"syscall"
)

const (
	loopback = "127.0.0.1"
	// The range lies below the ports that kernels give to outgoing connections.
	firstPort  = 12000
	blockSize  = 50
	blockCount = 350
)

// ports hands out loopback ports that no other racelab run will take, even
// while their server is down. A run owns a block of ports by listening on the
// first of them, which holds across users and ends with the run.
type ports struct {
	mu     sync.Mutex
	blocks []net.Listener
	free   []string
}

func (p *ports) reserve() (string, func(), error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	for {
		if len(p.free) == 0 {
			if err := p.claimBlock(); err != nil {
				return "", nil, err
			}
		}
		address := p.free[0]
		p.free = p.free[1:]
		// An unrelated program may be listening there.
		if canBind(address) {
			return address, func() { p.release(address) }, nil
		}
	}
}

// canBind keeps this process from forking meanwhile: a child would hold a copy
// of the probe until its exec, and so keep the port's server from binding.
func canBind(address string) bool {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	probe, err := syscall.Socket(syscall.AF_INET, syscall.SOCK_STREAM, 0)
	if err != nil {
		return false
	}
	defer syscall.Close(probe)
	parsed := netip.MustParseAddrPort(address)
	return syscall.SetsockoptInt(probe, syscall.SOL_SOCKET, syscall.SO_REUSEADDR, 1) == nil &&
		syscall.Bind(probe, &syscall.SockaddrInet4{Addr: parsed.Addr().As4(), Port: int(parsed.Port())}) == nil
}

func (p *ports) release(address string) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.free = append(p.free, address)
}

func (p *ports) claimBlock() error {
	for _, block := range rand.Perm(blockCount) {
		first := firstPort + block*blockSize
		listener, err := net.Listen("tcp", hostPort(loopback, first))
		if err != nil {
			continue
		}
		p.blocks = append(p.blocks, listener)
		for port := first + 1; port < first+blockSize; port++ {
			p.free = append(p.free, hostPort(loopback, port))
		}
		return nil
	}
	return errors.New("no block of loopback ports is free")
}

func (p *ports) close() error {
	p.mu.Lock()
	defer p.mu.Unlock()
	var err error
	for _, listener := range p.blocks {
		err = errors.Join(err, listener.Close())
	}
	p.blocks, p.free = nil, nil
	return err
}

func hostPort(host string, port int) string { return net.JoinHostPort(host, strconv.Itoa(port)) }
