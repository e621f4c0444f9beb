package trial

import (
	"fmt"
	"maps"
	"net"
	"regexp"
	"runtime"
	"slices"
	"strconv"
	"strings"

	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/runtime/netns"
)

// network is where the user's programs run.
type network int

const (
	// containerNetwork has no route out, and no program runs outside it.
	containerNetwork network = iota
	// ownNetwork is a namespace for each run, with no route out.
	ownNetwork
	// hostNetwork is the machine's, as the config asks.
	hostNetwork
	// fallbackNetwork is the machine's, since it allows no other.
	fallbackNetwork
)

func (n network) hasRouteOut() bool { return n == hostNetwork || n == fallbackNetwork }

// machine is what the choice of a network depends on.
type machine struct {
	// namespaces returns why none can be made, or nil.
	namespaces func() error
	// ownsAllLoopback reports whether every address of 127.0.0.0/8 reaches its listeners.
	ownsAllLoopback func() bool
}

var thisMachine = machine{namespaces: netns.Available, ownsAllLoopback: ownsAllLoopback}

// ownsAllLoopback is true on Linux. macOS has 127.0.0.1 alone, and drops what is sent to the rest.
func ownsAllLoopback() bool {
	if runtime.GOOS == "linux" {
		return true
	}
	socket, err := net.ListenPacket("udp", "127.97.0.1:0")
	if err == nil {
		_ = socket.Close()
	}
	return err == nil
}

// chooseNetwork fails if a made-up address would lead somewhere, and the config has not accepted that.
func chooseNetwork(c *config.Config, m machine) (network, error) {
	switch {
	case c.Network == config.HostNetwork:
		return hostNetwork, nil
	case !c.RunsOnHost():
		return containerNetwork, nil
	case m.namespaces() == nil:
		return ownNetwork, nil
	case c.Cluster == nil || !m.ownsAllLoopback():
		return fallbackNetwork, nil
	}
	return 0, fmt.Errorf(`this machine allows no network namespace (%w), so a call to a pod's or a Service's made-up address would reach your own listeners. Do one of these:
  - Allow user namespaces. On Ubuntu: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0. In Docker: --security-opt seccomp=unconfined.
  - Give each program container: true, if the config has no exec step and no service.
  - Put network: host in %s, if the programs call no such address, or may`, m.namespaces(), c.Place.File)
}

// NetworkNotes tell how the programs' network bears on a result.
func (r *Runner) NetworkNotes(passed bool) []string {
	switch {
	case r.network == fallbackNetwork:
		return []string{fmt.Sprintf("the programs ran on this machine's network, with its route out (%v); network: host says that you want that", netns.Available())}
	case !passed && backstage.Of(r.host).HasStrayed():
		return []string{"a program called an address or a name that its network has no route to; if it needs a route out, put network: host in " + r.config.Place.File}
	}
	return nil
}

var loopbackPort = regexp.MustCompile(`\b\d{2,5}\b`)

// setApart gives a replica a network of its own, as a pod has, unless it can share the plan's.
// Of this machine's listeners, it then reaches those whose ports the config gives it.
func (s *Stage) setApart(r *Replica) error {
	name := r.variables[config.Replica]
	isSecondCopy := name != r.actor.Clients()[0] && !s.config.SharesNetwork(r.actor)
	if s.lane.runner.network != ownNetwork || r.actor.InContainer() || r.actor.Pod == nil && !isSecondCopy && !s.config.HasRealPods() {
		return nil
	}
	var reached []uint16
	for _, text := range slices.Concat(r.actor.Args, slices.Collect(maps.Values(r.actor.Env)), []config.Text{config.Text(strings.Join(r.actor.Command.Words, " "))}) {
		for _, number := range loopbackPort.FindAllString(string(text), -1) {
			if port, err := strconv.ParseUint(number, 10, 16); err == nil {
				reached = append(reached, uint16(port))
			}
		}
	}
	return backstage.Of(s.Site).IsolateApart(name, reached)
}
