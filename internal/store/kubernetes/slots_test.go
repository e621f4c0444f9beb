package kubernetes

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	. "github.com/onsi/gomega"
)

func TestOnlyDemandAddsControlPlanes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g, s := NewWithT(t), newSlots(3, 6)
		// atOnce takes all that it can get, and gives them back.
		atOnce := func() (taken int) {
			ctx, cancel := context.WithTimeout(t.Context(), time.Second)
			defer cancel()
			for s.take(ctx) == nil {
				taken++
			}
			for range taken {
				s.release()
			}
			return taken
		}
		for range plansPerPlane {
			g.Expect(atOnce()).To(Equal(1))
		}
		g.Expect(atOnce()).To(Equal(2))
		s.widen()
		g.Expect(atOnce()).To(Equal(3))
		for range 100 {
			atOnce()
		}
		g.Expect(atOnce()).To(And(Equal(6), Equal(s.size())))
	})
}
