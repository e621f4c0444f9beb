package config

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/pod"
	"github.com/racelab/racelab/internal/explore/reach"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// Actor is a program under test.
type Actor struct {
	Place yamlfile.Place
	// Name is required in `programs`, and refused in `operator`.
	//
	// [Config.Actors] gives the operator the name traffic.Operator.
	Name string `yaml:"name"`
	// Command is a program and its arguments. It runs in the config's folder, with no shell.
	Command plan.Command `yaml:"command"`
	// Build is a Go main package instead, built before each run without cgo.
	//
	// Its binary becomes the Command.
	Build manifests.LocalPath `yaml:"build"`
	// Deployment names the Deployment or StatefulSet among the manifests whose pod it stands for.
	Deployment Name `yaml:"deployment"`
	// Image is an image instead, run in Docker.
	Image string `yaml:"image"`
	// Args are further arguments.
	Args []Text `yaml:"args"`
	// Env is its environment, besides `PATH`, `HOME`, `TMPDIR` and the way to the cluster.
	Env map[string]Text `yaml:"env"`
	// ServiceAccount is an account among the manifests. With neither this nor `deployment`, the program is an administrator.
	ServiceAccount Name `yaml:"serviceAccount"`
	// Files are given to it under `${POD_FILES}`. One with no source is an empty folder.
	Files []File `yaml:"files"`
	// Container packs a static Linux binary into an image, and runs that.
	Container bool `yaml:"container"`
	// Replicas is 1, or 2 for `failover`.
	Replicas int `yaml:"replicas"`
	// Once is true for a program that ends by itself with status 0, as a migration does. It runs before the others start, and again after a fault.
	Once bool `yaml:"once"`
	// WebhookPort is where it serves webhooks (the port behind their Service, or 9443). One of `programs` with this key serves them
	// instead.
	WebhookPort Text `yaml:"webhookPort"`
	// ReadyPort must accept connections before the first step. If it is a variable, the other programs get the same port.
	ReadyPort Text `yaml:"readyPort"`
	// FixedPorts is true if it listens on fixed ports, so that two copies cannot share a network.
	FixedPorts bool `yaml:"fixedPorts"`
	// Previous is the release that users upgrade from.
	Previous *Previous `yaml:"previous"`

	// Pod is nil without a Deployment. Services has its port for each port of the Services that select it.
	Pod      *pod.Template
	Services map[kubewire.Service]int32
	// Covered is set if Command is a build with -cover.
	Covered *reach.Program

	namesWebhookPort bool
}

// DecodeYAML checks the keys against each other.
func (o *Actor) DecodeYAML(n yamlfile.Node) error {
	o.Replicas, o.WebhookPort = 1, "9443"
	if err := n.DecodeFields(o); err != nil {
		return err
	}
	if command, ok := n.Field("command"); ok {
		if err := checkVariables(command.Place(), strings.Join(o.Command.Words, " ")); err != nil {
			return err
		}
	}
	_, o.namesWebhookPort = n.Field("webhookPort")
	_, setsKubeconfig := o.Env["KUBECONFIG"]
	programs := slices.DeleteFunc([]bool{len(o.Command.Words) > 0, o.Build != "", o.Image != ""}, func(given bool) bool { return !given })
	switch {
	case len(programs) != 1:
		return o.Place.Errorf("%s needs either a command, or an image with args, or a Go package to build", cmp.Or(o.Name, "the operator"))
	case o.Deployment.Word == "" && o.Deployment.Place.File != "":
		return o.Deployment.Place.Errorf("deployment needs the name of one among the manifests")
	case o.Replicas != 1 && o.Replicas != 2:
		return o.Place.Errorf("replicas must be 1 or 2")
	case !validPort.MatchString(string(o.WebhookPort)) || o.ReadyPort != "" && !validPort.MatchString(string(o.ReadyPort)):
		return o.Place.Errorf("a port is a number, or a variable such as ${PORT_1}")
	case o.Once && o.ReadyPort != "":
		return o.Place.Errorf("a program with once ends by itself, so it has no readyPort; remove one of the two")
	case setsKubeconfig:
		return o.Place.Errorf("racelab sets KUBECONFIG itself; to use an existing cluster, pass --kubeconfig")
	}
	return o.validatePrevious()
}

var validPort = regexp.MustCompile(`^([1-9]\d{0,4}|\$\{PORT_\d\})$`)

// InContainer reports whether the operator needs the docker runtime.
func (o Actor) InContainer() bool { return o.Image != "" || o.Container }

// Uses reports whether the operator is given the named variable.
func (o Actor) Uses(name string) bool {
	texts := slices.Concat(o.Args, []Text{o.WebhookPort, o.ReadyPort}, slices.Collect(maps.Values(o.Env)), []Text{Text(strings.Join(o.Command.Words, " "))})
	for _, f := range o.Files {
		for _, text := range f.Content {
			texts = append(texts, Text(text))
		}
	}
	return slices.ContainsFunc(texts, func(t Text) bool { return strings.Contains(string(t), "${"+name+"}") }) ||
		o.Previous != nil && o.AsPrevious().Uses(name)
}

// Program finds the command's program: on PATH, or relative to the config.
func (c *Config) Program(command plan.Command) (string, error) {
	name := command.Words[0]
	if !strings.ContainsAny(name, `/\`) {
		path, err := exec.LookPath(name)
		if err != nil {
			return "", command.Place.Errorf("%q is not on PATH; for a file beside the config, write ./%s", name, name)
		}
		return path, nil
	}
	place := command.Place
	if place.File != c.Place.File { // The command is in a plan.
		place = c.Place
	}
	path, err := place.Resolve(name)
	if err != nil {
		return "", err
	}
	if info, err := os.Stat(path); err != nil || info.IsDir() || info.Mode()&0o111 == 0 {
		return "", place.Errorf("%s is not an executable file", name)
	}
	return path, nil
}

// Actors returns the programs under test, the operator first.
func (c *Config) Actors() []Actor {
	operator := c.Operator
	operator.Name = traffic.Operator
	return append([]Actor{operator}, c.Programs...)
}

// Clients returns the name that each replica has in a history.
func (o Actor) Clients() []string {
	if o.Replicas == 1 {
		return []string{o.Name}
	}
	var clients []string
	for i := range o.Replicas {
		clients = append(clients, fmt.Sprint(o.Name, "-", i+1))
	}
	return clients
}

// Traffic tells the actors' calls in a history from others'.
func (c *Config) Traffic() traffic.Actors {
	var actors traffic.Actors
	for _, actor := range c.Actors() {
		actors = append(actors, traffic.Actor{Name: actor.Name, Clients: actor.Clients(), Once: actor.Once})
	}
	return actors
}

// HasFixedPorts reports whether two copies of the actor cannot share a network.
func (c *Config) HasFixedPorts(actor Actor) bool {
	isNumber := func(port Text) bool { return port != "" && !strings.HasPrefix(string(port), "$") }
	return actor.FixedPorts || actor.Pod != nil || isNumber(actor.ReadyPort) || slices.ContainsFunc(c.WebhookPorts(actor), isNumber)
}

// SharesNetwork reports whether copies of the actor are known to get on in one network: it
// takes its ports from racelab. Any other gets a network of its own, as a pod has, wherever one can be made.
func (c *Config) SharesNetwork(actor Actor) bool {
	return !c.HasFixedPorts(actor) && slices.ContainsFunc(PortVariables(), actor.Uses)
}

// InContainer reports whether any actor needs the docker runtime.
func (c *Config) InContainer() bool { return slices.ContainsFunc(c.Actors(), Actor.InContainer) }

// RunsOnHost reports whether any program of the user's runs outside a container.
func (c *Config) RunsOnHost() bool {
	for _, workload := range c.Workloads {
		for _, step := range workload.Steps {
			if slices.ContainsFunc(step.Branches(), func(branch plan.Step) bool { return branch.Exec != nil || branch.HTTP != nil || branch.Data > 0 }) {
				return true
			}
		}
	}
	return len(c.Services) > 0 || slices.ContainsFunc(c.Actors(), func(actor Actor) bool { return !actor.InContainer() })
}

func (c *Config) uses(variable string) bool {
	return slices.ContainsFunc(c.Actors(), func(actor Actor) bool { return actor.Uses(variable) })
}

var (
	validActor = regexp.MustCompile(`^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$`)
	// reservedActor matches the names that a lab gives its own parts.
	reservedActor = regexp.MustCompile(`^(operator(-\d)?|user|other-writer|racelab|apiserver|controller-manager|postgres|etcd.*|m\d+)$`)
)

func (c *Config) validateActors() error {
	if c.Operator.Name != "" {
		return c.Operator.Place.Errorf("the operator takes no name; only programs do")
	}
	var taken []string
	for _, program := range c.Programs {
		names := append(program.Clients(), program.Name)
		switch {
		case !validActor.MatchString(program.Name):
			return program.Place.Errorf("a program needs a name of at most 40 small letters, digits and dashes; found %q", program.Name)
		case reservedActor.MatchString(program.Name), slices.ContainsFunc(names, func(name string) bool { return slices.Contains(taken, name) }):
			return program.Place.Errorf("the name %q is taken; choose another", program.Name)
		case program.namesWebhookPort && (c.Operator.namesWebhookPort || c.WebhookServer() != program.Name):
			return program.Place.Errorf("only one program can have a webhookPort, since all webhooks are sent there")
		}
		taken = append(taken, names...)
	}
	return nil
}
