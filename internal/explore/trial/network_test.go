package trial

import (
	"errors"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/internal/explore/config"
)

func TestAMadeUpAddressLeadsNowhereUnlessTheConfigAcceptsIt(t *testing.T) {
	on := func(namespaces error, ownsAllLoopback bool) machine {
		return machine{func() error { return namespaces }, func() bool { return ownsAllLoopback }}
	}
	linux, restricted, macOS := on(nil, true), on(errors.New("not permitted"), true), on(errors.New("not Linux"), false)
	const (
		service   = "operator: {command: [sh]}\netcd: {}\nworkloads: [{name: w, steps: [{exec: [sh]}]}]\n"
		operator  = service + "cluster: {}\n"
		image     = "operator: {image: example}\nworkloads: [{name: w, steps: [{apply: {apiVersion: v1, kind: ConfigMap, metadata: {name: a}}}]}]\n"
		imageExec = "operator: {image: example}\ncluster: {}\nworkloads: [{name: w, steps: [{exec: [sh]}]}]\n"
	)
	for name, c := range map[string]struct {
		text    string
		machine machine
		want    network
		refused bool
	}{
		"a service":                           {text: service, machine: linux, want: ownNetwork},
		"a service that opts out":             {text: service + "network: host", machine: linux, want: hostNetwork},
		"a service has no made-up address":    {text: service, machine: restricted, want: fallbackNetwork},
		"an operator":                         {text: operator, machine: linux, want: ownNetwork},
		"an operator with no namespace":       {text: operator, machine: restricted, refused: true},
		"an operator that opts out":           {text: operator + "network: host", machine: restricted, want: hostNetwork},
		"one that opts out under cluster":     {text: service + "cluster: {network: host}", machine: restricted, want: hostNetwork},
		"an operator where loopback is empty": {text: operator, machine: macOS, want: fallbackNetwork},
		"an image":                            {text: image, machine: restricted, want: containerNetwork},
		"an image with a step on the host":    {text: imageExec, machine: restricted, refused: true},
	} {
		t.Run(name, func(t *testing.T) {
			g := NewWithT(t)
			parsed, err := config.Parse(t.Context(), "racelab.yaml", []byte(c.text), nil)
			g.Expect(err).NotTo(HaveOccurred())
			chosen, err := chooseNetwork(parsed, c.machine)
			if c.refused {
				g.Expect(err).To(MatchError(And(ContainSubstring("not permitted"), ContainSubstring("network: host in racelab.yaml"))))
			} else {
				g.Expect(chosen, err).To(Equal(c.want))
			}
		})
	}
}

func TestTwoNetworksAreRefused(t *testing.T) {
	const text = "operator: {command: [sh]}\nnetwork: isolated\ncluster: {network: host}\nworkloads: [{name: w, steps: [{exec: [sh]}]}]"
	_, err := config.Parse(t.Context(), "racelab.yaml", []byte(text), nil)
	NewWithT(t).Expect(err).To(MatchError(MatchRegexp(`racelab.yaml:2.*but cluster.network is host`)))
}
