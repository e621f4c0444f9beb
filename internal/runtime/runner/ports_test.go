package runner

import (
	"context"
	"net"
	"os/exec"
	"sync"
	"testing"

	. "github.com/onsi/gomega"
)

func TestAReservedPortIsFreeWhileChildrenAreStarted(t *testing.T) {
	g := NewWithT(t)
	ctx, stop := context.WithCancel(t.Context())
	var starting sync.WaitGroup
	defer starting.Wait()
	defer stop()
	for range 4 {
		starting.Go(func() {
			for ctx.Err() == nil {
				_ = exec.Command("true").Run()
			}
		})
	}
	var pool ports
	defer pool.close()
	for range 600 {
		address, _, err := pool.reserve()
		g.Expect(err).NotTo(HaveOccurred())
		listener, err := net.Listen("tcp", address)
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(listener.Close()).To(Succeed())
	}
}

func TestAPortThatIsInUseIsPassedOver(t *testing.T) {
	g := NewWithT(t)
	var pool ports
	defer pool.close()
	g.Expect(pool.claimBlock()).To(Succeed())
	taken := pool.free[0]
	listener, err := net.Listen("tcp", taken)
	g.Expect(err).NotTo(HaveOccurred())
	defer listener.Close()
	address, _, err := pool.reserve()
	g.Expect(err).NotTo(HaveOccurred())
	g.Expect(address).NotTo(Equal(taken))
}
