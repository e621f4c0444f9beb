package config

import (
	"cmp"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/store/model"
)

// Service is an outside HTTP service, which each run starts afresh.
type Service struct {
	Place yamlfile.Place
	// Name gives the variable: `my-cloud` gives `${MY_CLOUD_URL}`.
	Name string `yaml:"name"`
	// Command starts it. Its `${PORT_1}` to `${PORT_9}` are its own.
	Command plan.Command `yaml:"command"`
	// Env is its environment.
	Env map[string]Text `yaml:"env"`
	// Port is where it listens. With a number, plans run one at a time.
	Port Text `yaml:"port"`
	// State is a path at which a GET gives all that it holds, as JSON. Without it, the service is not compared.
	State string `yaml:"state"`
	// StartTimeout is how long it may take to listen (15s).
	StartTimeout time.Duration `yaml:"startTimeout"`
}

const urlSuffix = "_URL"

// Variable is the name of the one that holds the service's URL.
func (s Service) Variable() string {
	return strings.ToUpper(strings.ReplaceAll(s.Name, "-", "_")) + urlSuffix
}

// HasFixedPort reports whether two copies cannot run at once.
func (s Service) HasFixedPort() bool { return !strings.HasPrefix(string(s.Port), "$") }

// Variables returns the names of those that the service is given.
func (s Service) Variables() []string {
	texts := slices.Clone(s.Command.Words)
	for _, value := range slices.Sorted(maps.Values(s.Env)) {
		texts = append(texts, string(value))
	}
	return slices.Compact(slices.Sorted(slices.Values(variablesIn(strings.Join(texts, " ")))))
}

// DecodeYAML checks the keys against each other.
func (s *Service) DecodeYAML(n yamlfile.Node) error {
	s.StartTimeout = 15 * time.Second
	if err := n.DecodeFields(s); err != nil {
		return err
	}
	for _, name := range s.Variables() {
		if !slices.Contains(PortVariables(), name) {
			return s.Place.Errorf("a service is given only ${PORT_1} to ${PORT_9}, not ${%s} (write $${%[1]s} to pass it on as it is)", name)
		}
	}
	_, badState := url.ParseRequestURI(cmp.Or(s.State, "/"))
	number, _ := strconv.Atoi(string(s.Port))
	switch {
	case !validActor.MatchString(s.Name):
		return s.Place.Errorf("a service needs a name of at most 40 small letters, digits and dashes; found %q", s.Name)
	case len(s.Command.Words) == 0:
		return s.Place.Errorf("the service %s needs a command", s.Name)
	case !validPort.MatchString(string(s.Port)) || number > 65535:
		return s.Place.Errorf("the service %s needs the port on which it listens: a variable such as ${PORT_1}, or a number", s.Name)
	case !s.HasFixedPort() && !slices.Contains(s.Variables(), variablesIn(string(s.Port))[0]):
		return s.Place.Errorf("the service %s is never told to listen on %s; put that in its command or env", s.Name, s.Port)
	case badState != nil || s.State != "" && s.State[0] != '/':
		return s.Place.Errorf("state is a path on the service, such as /state; found %q", s.State)
	}
	return nil
}

func (c *Config) validateServices(document yamlfile.Node) error {
	var taken []string
	for _, program := range c.Programs {
		taken = append(append(taken, program.Name), program.Clients()...)
	}
	for _, s := range c.Services {
		if reservedActor.MatchString(s.Name) || !model.IsService(s.Name) || slices.Contains(taken, s.Name) {
			return s.Place.Errorf("the name %q is taken; choose another", s.Name)
		}
		taken = append(taken, s.Name)
	}
	for _, key := range []string{"operator", "programs"} {
		if actors, ok := document.Field(key); ok {
			if err := c.checkURLs(actors); err != nil {
				return err
			}
		}
	}
	return nil
}

var localURL = regexp.MustCompile(`http://(?:localhost|127\.0\.0\.1):(\d+|\$\{PORT_\d\})`)

// checkURLs finds, in all the text below n, the URL of a service that is not
// there, or one that would lead past a service's gate.
func (c *Config) checkURLs(n yamlfile.Node) error {
	for _, child := range n.Items() {
		if err := c.checkURLs(child); err != nil {
			return err
		}
	}
	for _, name := range variablesIn(n.Value) {
		if strings.HasSuffix(name, urlSuffix) && !slices.Contains(c.variables(), name) {
			return unknownVariable(n.Place(), name, c.variables())
		}
	}
	for _, use := range localURL.FindAllStringSubmatch(n.Value, -1) {
		if at := slices.IndexFunc(c.Services, func(s Service) bool { return string(s.Port) == use[1] }); at >= 0 {
			return n.Place().Errorf("%s leads past the gate of %s; write ${%s}", use[0], c.Services[at].Name, c.Services[at].Variable())
		}
	}
	return nil
}
