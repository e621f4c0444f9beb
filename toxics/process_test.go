package toxics_test

import (
	"net"
	"os"
	"testing"
	"time"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/history"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/toxics"
)

func echoes(address string, patience time.Duration) error {
	conn, err := net.Dial("tcp", address)
	if err != nil {
		return err
	}
	defer conn.Close()
	return carry(conn, conn, 1, patience)
}

func TestKillTerminateAndPauseBiteAndHeal(t *testing.T) {
	t.Parallel()
	EachRuntime(t, func(t *testing.T, runtime string) {
		g := NewWithT(t)
		site := NewSite(t, runtime, Probe)
		server, listen := runProbe(t, site)

		pause := Must(toxics.Pause(site.Ctx, site.Recorder, server))(t)
		g.Expect(echoes(listen.Local, silence)).To(MatchError(os.IsTimeout, "a timeout"))
		Check(t, pause.Heal(site.Ctx))
		Check(t, echoes(listen.Local, Patience))

		kill := Must(toxics.Kill(site.Ctx, site.Recorder, server))(t)
		g.Expect(echoes(listen.Local, Patience)).To(MatchError(closed, "closed"))
		Check(t, kill.Heal(site.Ctx))
		Check(t, echoes(listen.Local, Patience))

		terminate := Must(toxics.Terminate(site.Ctx, site.Recorder, server))(t)
		g.Expect(server.Running()).To(BeFalse())
		Check(t, terminate.Heal(site.Ctx))
		Check(t, echoes(listen.Local, Patience))
		Check(t, server.Stop(site.Ctx))
		g.Expect(server.LogTail()).To(ContainSubstring("start 3"))

		Check(t, site.Err())
		var states []history.ProcessState
		for _, e := range site.History(t).Events {
			if e.Process != nil {
				states = append(states, e.Process.State)
			}
		}
		g.Expect(states).To(HaveExactElements(history.Started, history.Stopped, history.Started, history.Stopped, history.Started, history.Stopped))
	})
}
