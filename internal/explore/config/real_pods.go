package config

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/server/kubelet"
)

// PodKind tells whether the containers of pods run.
type PodKind string

// The kinds. The zero value is the first.
const (
	SimulatedPods PodKind = "simulated"
	RealPods      PodKind = "real"
)

// DecodeYAML accepts the known kinds.
func (k *PodKind) DecodeYAML(n yamlfile.Node) error {
	return plan.Choose(n, "kind of pods", k, []PodKind{SimulatedPods, RealPods})
}

// Image says where one comes from.
type Image struct {
	Place yamlfile.Place
	// From is a `docker save` file, an OCI layout, or another reference.
	From string `yaml:"from"`
	// Command is a static binary as the entry point.
	Command plan.Command `yaml:"command"`

	// File is the absolute path of From, unless that is a reference.
	File string
}

// DecodeYAML checks the keys against each other, and looks for the file.
func (i *Image) DecodeYAML(n yamlfile.Node) (err error) {
	if err := n.DecodeFields(i); err != nil {
		return err
	}
	if (i.From == "") == (len(i.Command.Words) == 0) {
		return i.Place.Errorf("an image takes either from or command")
	}
	isPath := strings.HasPrefix(i.From, ".") || strings.HasPrefix(i.From, "/") || strings.HasSuffix(i.From, ".tar")
	i.File, err = i.Place.Resolve(i.From)
	if !isPath {
		return nil // Without such a file, it is a reference.
	}
	return err
}

// Value is the variable that a write of [Data] is to store.
const Value = "VALUE"

// Data has the commands by which values are written, and read back. Real pods get them all through a run, and a service in each step data.
type Data struct {
	Place yamlfile.Place
	// Write stores `${VALUE}`. It exits 0 if that is acknowledged, and 69 if it is certainly not stored.
	Write plan.Command `yaml:"write"`
	// Read prints the values, one a line.
	Read plan.Command `yaml:"read"`
}

// DecodeYAML checks the commands' variables.
func (d *Data) DecodeYAML(n yamlfile.Node) error {
	if err := n.DecodeFields(d); err != nil {
		return err
	}
	if len(d.Write.Words) == 0 || len(d.Read.Words) == 0 {
		return d.Place.Errorf("data needs a command under write, and one under read")
	}
	write := strings.ReplaceAll(strings.Join(d.Write.Words, " "), "${"+Value+"}", "")
	return cmp.Or(checkVariables(d.Write.Place, write), checkVariables(d.Read.Place, strings.Join(d.Read.Words, " ")))
}

// HasRealPods reports whether racelab starts the containers of pods.
func (c *Config) HasRealPods() bool { return c.Cluster != nil && c.Cluster.Pods == RealPods }

// ImageNames returns those under cluster.images, in order.
func (c *Config) ImageNames() []string {
	if c.Cluster == nil {
		return nil
	}
	return slices.Sorted(maps.Keys(c.Cluster.Images))
}

func (c *Config) podCommands() (commands []plan.Command) {
	if c.Data != nil {
		commands = append(commands, c.Data.Write, c.Data.Read)
	}
	for _, name := range c.ImageNames() {
		if command := c.Cluster.Images[name].Command; len(command.Words) > 0 {
			commands = append(commands, command)
		}
	}
	return commands
}

// setPodDefaults allows for programs that take their time to start, and to elect a leader.
func (c *Config) setPodDefaults() {
	if s := &c.Settle; c.HasRealPods() {
		s.Timeout = cmp.Or(s.Timeout, max(2*time.Minute, 3*s.Deadline, 6*s.Patience))
	}
}

func (c *Config) validatePods(at func(key string) yamlfile.Place) error {
	switch inContainer := slices.IndexFunc(c.Actors(), Actor.InContainer); {
	case c.Data != nil && !c.HasRealPods() && !slices.ContainsFunc(c.Actors(), func(a Actor) bool { return a.ReadyPort != "" }) && c.Cluster != nil:
		return at("data").Errorf("data is written to pods that run, or to a service; add cluster: {pods: real}, or give the service a readyPort")
	case c.Data != nil && slices.ContainsFunc(c.Programs, func(a Actor) bool { return a.Name == history.DataClient }):
		return at("data").Errorf("with this key, the name data is taken; rename that program")
	case c.HasRealPods() && (slices.ContainsFunc(c.Services, func(s Service) bool { return s.Name == "pods" }) ||
		slices.ContainsFunc(c.Programs, func(a Actor) bool { return a.Name == "pods" || a.Name == history.DataClient })):
		return at("cluster").Errorf("with real pods, the names pods and data are taken; rename that program or service")
	case c.Cluster == nil:
	case c.Cluster.Nodes < 0 || c.Cluster.Nodes > kubelet.MaxNodes:
		return at("cluster").Errorf("nodes must be from 1 to %d", kubelet.MaxNodes)
	case !c.HasRealPods():
	case c.Network == HostNetwork:
		return at("cluster").Errorf("real pods have a network of their own, which a program on this machine's cannot reach; remove network: host")
	case inContainer >= 0:
		actor := c.Actors()[inContainer]
		return actor.Place.Errorf("the %s would run in Docker, from where it cannot reach real pods; give it a command or a build, without container", actor.Name)
	}
	return nil
}
