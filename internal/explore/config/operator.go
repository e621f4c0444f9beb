package config

import (
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/racelab/racelab/internal/input/yamlfile"
)

// Operator is the program under test.
type Operator struct {
	Place   yamlfile.Place
	Command Command         `yaml:"command"`
	Image   string          `yaml:"image"`
	Args    []Text          `yaml:"args"`
	Env     map[string]Text `yaml:"env"`
	// Container packs Command's program into an image of its own.
	Container bool `yaml:"container"`
	Replicas  int  `yaml:"replicas"`
	// WebhookPort is where the operator serves its webhooks.
	WebhookPort Text `yaml:"webhookPort"`
	// ReadyPort accepts connections once the operator can serve a step.
	ReadyPort Text `yaml:"readyPort"`
	// FixedPorts tells that two copies cannot share a network.
	FixedPorts bool `yaml:"fixedPorts"`
}

// DecodeYAML checks the keys against each other.
func (o *Operator) DecodeYAML(n yamlfile.Node) error {
	o.Replicas, o.WebhookPort = 1, "9443"
	if err := n.DecodeFields(o); err != nil {
		return err
	}
	if command, ok := n.Field("command"); ok {
		if err := checkVariables(command.Place(), strings.Join(o.Command.Words, " ")); err != nil {
			return err
		}
	}
	_, setsKubeconfig := o.Env["KUBECONFIG"]
	switch {
	case (len(o.Command.Words) == 0) == (o.Image == ""):
		return o.Place.Errorf("the operator needs either a command, or an image with args")
	case o.Replicas != 1 && o.Replicas != 2:
		return o.Place.Errorf("replicas must be 1 or 2")
	case !validPort.MatchString(string(o.WebhookPort)) || o.ReadyPort != "" && !validPort.MatchString(string(o.ReadyPort)):
		return o.Place.Errorf("a port is a number, or a variable such as ${PORT_1}")
	case setsKubeconfig:
		return o.Place.Errorf("racelab sets KUBECONFIG itself; to use an existing cluster, pass --kubeconfig")
	}
	return nil
}

var validPort = regexp.MustCompile(`^([1-9]\d{0,4}|\$\{PORT_\d\})$`)

// InContainer reports whether the operator needs the docker runtime.
func (o Operator) InContainer() bool { return o.Image != "" || o.Container }

// Uses reports whether the operator is given the named variable.
func (o Operator) Uses(name string) bool {
	texts := slices.Concat(o.Args, []Text{o.WebhookPort, o.ReadyPort}, slices.Collect(maps.Values(o.Env)), []Text{Text(strings.Join(o.Command.Words, " "))})
	return slices.ContainsFunc(texts, func(t Text) bool { return strings.Contains(string(t), "${"+name+"}") })
}

// Command is a program and its arguments. No shell reads it.
type Command struct {
	Place yamlfile.Place
	Words []string
}

// DecodeYAML accepts a list, or a line that needs no shell.
func (c *Command) DecodeYAML(n yamlfile.Node) error {
	c.Place = n.Place()
	if !n.IsText() {
		return n.Decode(&c.Words)
	}
	if strings.ContainsAny(n.Value, `'"|&;<>`) {
		return c.Place.Errorf("no shell reads a command; write it as a list, or as [sh, -c, '...']")
	}
	c.Words = strings.Fields(n.Value)
	return nil
}

// MarshalYAML writes the list.
func (c Command) MarshalYAML() (any, error) { return c.Words, nil }

// Program finds the command's program: on PATH, or relative to the config.
func (c *Config) Program(command Command) (string, error) {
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

// The variables that a run defines, besides PORT_1 to PORT_9.
const (
	Namespace        = "NAMESPACE"
	Kubeconfig       = "KUBECONFIG"
	CertDir          = "CERT_DIR"
	Replica          = "REPLICA"
	EtcdEndpoints    = "ETCD_ENDPOINTS"
	PostgresURL      = "POSTGRES_URL"
	PostgresHost     = "POSTGRES_HOST"
	PostgresPort     = "POSTGRES_PORT"
	PostgresUser     = "POSTGRES_USER"
	PostgresPassword = "POSTGRES_PASSWORD"
	PostgresDatabase = "POSTGRES_DATABASE"
)

var (
	postgresVariables = []string{PostgresURL, PostgresHost, PostgresPort, PostgresUser, PostgresPassword, PostgresDatabase}
	variable          = regexp.MustCompile(`\$?\$\{(\w+)\}`)
)

// PortVariables returns the names PORT_1 to PORT_9.
func PortVariables() []string {
	var names []string
	for i := 1; i <= 9; i++ {
		names = append(names, "PORT_"+strconv.Itoa(i))
	}
	return names
}

// Text may refer to the run's variables, and to no others.
type Text string

// DecodeYAML checks the variables.
func (t *Text) DecodeYAML(n yamlfile.Node) error {
	if err := n.Decode((*string)(t)); err != nil {
		return err
	}
	return checkVariables(n.Place(), string(*t))
}

func knownVariables() []string {
	return slices.Concat([]string{Namespace, Kubeconfig, CertDir, Replica, EtcdEndpoints}, postgresVariables, PortVariables())
}

// UsesVariables reports whether text refers to any of a run's variables.
func UsesVariables(text string) bool {
	return slices.ContainsFunc(knownVariables(), func(name string) bool { return strings.Contains(text, "${"+name+"}") })
}

func checkVariables(place yamlfile.Place, text string) error {
	known := knownVariables()
	for _, use := range variable.FindAllStringSubmatch(text, -1) {
		if !strings.HasPrefix(use[0], "$$") && !slices.Contains(known, use[1]) {
			return place.Errorf("unknown variable %s; %s (write $%s to pass it on as it is)", use[0], yamlfile.Suggest(use[1], known), use[0])
		}
	}
	return nil
}

// Variables are the values of one run.
type Variables map[string]string

// Expand replaces the variables in text. It leaves unknown ones, which may be a
// script's own, and turns $${X} into ${X}.
func (v Variables) Expand(text string) string {
	if !strings.Contains(text, "${") {
		return text
	}
	return variable.ReplaceAllStringFunc(text, func(use string) string {
		if strings.HasPrefix(use, "$$") {
			return use[1:]
		}
		if value, ok := v[use[2:len(use)-1]]; ok {
			return value
		}
		return use
	})
}

// ExpandJSON returns a copy of a decoded JSON value with its strings expanded.
func (v Variables) ExpandJSON(node any) any {
	switch n := node.(type) {
	case string:
		return v.Expand(n)
	case []any:
		out := make([]any, len(n))
		for i := range n {
			out[i] = v.ExpandJSON(n[i])
		}
		return out
	case map[string]any:
		out := make(map[string]any, len(n))
		for key, child := range n {
			out[key] = v.ExpandJSON(child)
		}
		return out
	}
	return node
}
