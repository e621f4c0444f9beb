// Package config reads racelab.yaml. Whatever can be found wrong without a server
// is found here, but for the names of patterns, which [Name] keeps with their place.
package config

import (
	"cmp"
	"context"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/output"
)

// maxBytes bounds a config. A plan holds its objects inline, so it may be as
// large as a manifest.
const maxBytes = 1 << 20

// Config is a racelab.yaml, with the files that it names read and defaults set.
type Config struct {
	Place yamlfile.Place
	// Path is absolute.
	Path string

	// Operator is the program under test. It is required.
	Operator Actor `yaml:"operator"`
	// Programs are further programs under test, with the keys of `operator`. They start after it, in order.
	Programs []Actor `yaml:"programs"`
	// Sources are files, folders, kustomizations, charts or inline objects, which are applied first.
	Sources Sources `yaml:"manifests"`
	// Cluster starts Kubernetes. Manifests, or a step that needs it, do so too.
	Cluster *Cluster `yaml:"cluster"`
	// Postgres gives each run a database. A program that is given a Postgres variable does so too.
	Postgres *Postgres `yaml:"postgres"`
	// Etcd gives each run an etcd. A program that is given `${ETCD_ENDPOINTS}` does so too.
	Etcd *Etcd `yaml:"etcd"`
	// Network is `isolated` (the default), or `host` for programs that need a route out.
	//
	// It has the value of cluster.network too, once the config is read.
	Network Network `yaml:"network"`
	// Services are fakes of outside HTTP services, started afresh for each run.
	Services []Service `yaml:"services"`
	// Data is the commands that write values and read them back.
	Data *Data `yaml:"data"`
	// Workloads are what a user does. One is required, unless `data` or `once` implies it.
	Workloads []Workload `yaml:"workloads"`
	// Patterns are the patterns and situations to try. The default is all.
	Patterns []Name `yaml:"patterns"`
	// Checks sets each named check to `error`, `warning` or `off`.
	Checks Checks `yaml:"checks"`
	// Known lists findings that are no cause for exit 1.
	Known []Known `yaml:"known"`
	// Ignore lists what not to compare. A bare text is a path.
	Ignore []Ignore `yaml:"ignore"`
	// Invariants are conditions of your own.
	Invariants []Invariant `yaml:"invariants"`
	// Settle is the waits. A default rises with the times that you set.
	Settle settle.Times `yaml:"settle"`
	// References is the number of runs without a fault, from 2 to 20 (3).
	References int `yaml:"references"`
	// MaxSkipped is the share of plans whose fault may fail to fire (0.1).
	MaxSkipped float64 `yaml:"maxSkipped"`

	// Manifests are the objects of the sources that a lab applies.
	Manifests plan.Objects
	// LeftOut are the objects among the manifests that a lab does not apply.
	LeftOut []manifests.Object
	// OwnObjects are the Pods and Deployments that actors look up as their own. Only a lab's own cluster gets them.
	OwnObjects []manifests.Object
	// Notes tell where an actor gets less than its pod would.
	Notes []string
	// Accounts has the service account of each actor that names one.
	Accounts map[string]access.Account
	// Secrets is nil in an outline.
	Secrets *Secrets
}

// Cluster is set if the lab needs Kubernetes.
type Cluster struct {
	// Controllers limits which of `deployment`, `replicaset`, `statefulset` and `job` run (all).
	Controllers []Controller `yaml:"controllers"`
	// Network is the same as `network`.
	Network Network `yaml:"network"`
	// Pods is `simulated` (the default), or `real` to run their containers.
	Pods PodKind `yaml:"pods"`
	// Nodes is up to 100 (1).
	Nodes int `yaml:"nodes"`
	// APIServers is 1, or 2 for `apiserver-failure`.
	APIServers int `yaml:"apiServers"`
	// Images are the images of real pods, by a pod's `image`. Any other comes from Docker, else from its registry.
	Images map[string]Image `yaml:"images"`
}

// Network is where the programs that are not in containers run.
type Network string

// HostNetwork is the machine's own. Any other value asks for one with no route out.
const HostNetwork Network = "host"

// DecodeYAML accepts the known networks.
func (w *Network) DecodeYAML(n yamlfile.Node) error {
	return plan.Choose(n, "network", w, []Network{"isolated", HostNetwork})
}

// Controller is a controller of kube-controller-manager that runs on request.
type Controller string

// DecodeYAML accepts the known controllers, in any case and number.
func (c *Controller) DecodeYAML(n yamlfile.Node) error {
	return plan.Choose(n, "controller", c, []Controller{"statefulset", "deployment", "replicaset", "job"})
}

// Name is a word of the user's, with its place.
type Name struct {
	Place yamlfile.Place
	Word  string
}

// DecodeYAML keeps the place.
func (name *Name) DecodeYAML(n yamlfile.Node) error {
	name.Place = n.Place()
	return n.Decode(&name.Word)
}

// Workload is a named list of steps.
type Workload struct {
	Place yamlfile.Place
	// Name is the first part of its plans' ids.
	Name string `yaml:"name"`
	// Steps are taken in order.
	Steps []plan.Step `yaml:"steps"`
}

// Ignore is a rule, or just its path.
type Ignore struct {
	// Kind is a Kubernetes kind, a table, a store, `pg_schema` or `answer`.
	Kind string `yaml:"kind"`
	// Name is an object's name or a key. `*` matches any text.
	Name string `yaml:"name"`
	// Path is a field as findings print it, such as `spec.containers[web].image`, with all below it.
	Path string `yaml:"path"`
	// Reason is for your readers.
	Reason string `yaml:"reason"`
}

// DecodeYAML accepts both forms.
func (i *Ignore) DecodeYAML(n yamlfile.Node) error {
	if n.IsText() {
		i.Path = n.Value
	} else if err := n.DecodeFields(i); err != nil {
		return err
	}
	if i.Kind+i.Name+i.Path == "" {
		return n.Place().Errorf("this would ignore everything; give a kind, a name or a path")
	}
	return nil
}

// IgnoreRules returns what the user does not want compared.
func (c *Config) IgnoreRules() []state.Rule {
	var rules []state.Rule
	for _, ignore := range c.Ignore {
		rules = append(rules, state.Rule{Kind: ignore.Kind, Name: ignore.Name, Path: ignore.Path})
	}
	return rules
}

// Invariant is a condition of the user's, in CEL.
type Invariant struct {
	Place yamlfile.Place
	// Name is its name in findings.
	Name string `yaml:"name"`
	// Always is a condition that must hold after every commit.
	Always plan.Condition `yaml:"always"`
	// Eventually is one that must hold after the last step.
	Eventually plan.Condition `yaml:"eventually"`
}

// Load reads the config at path, and builds its programs. It may have to get helm, or fetch what a manifest
// refers to, and tells progress of that, unless it is nil.
func Load(ctx context.Context, path string, progress io.Writer) (*Config, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	manifests.RemotesOf(manifestPaths(path, data)...).Announce(progress)
	c, err := Parse(ctx, path, data, &manifests.Helm{Progress: progress})
	if err != nil {
		return c, err
	}
	if err := c.Build(ctx, progress); err != nil {
		return nil, err
	}
	return c, nil
}

// Outline reads only what tells which servers the config needs, and so runs no helm.
func Outline(path string) (*Config, error) {
	data, err := read(path)
	if err != nil {
		return nil, err
	}
	c, document, err := decode(path, data)
	if err != nil {
		return nil, err
	}
	c.setDefaults()
	return c, c.validate(document)
}

func read(path string) ([]byte, error) {
	data, err := yamlfile.ReadFile(path, maxBytes)
	if os.IsNotExist(err) {
		return nil, fmt.Errorf("%w; `racelab init` writes one from a kustomization or a chart", err)
	}
	return data, err
}

// Parse reads data as the config at path. It builds nothing.
func Parse(ctx context.Context, path string, data []byte, helm *manifests.Helm) (*Config, error) {
	c, document, err := decode(path, data)
	if err != nil {
		return nil, err
	}
	var namespace string
	if c.HasPods() {
		namespace = chartNamespace
	}
	objects, err := c.Sources.render(ctx, helm, namespace)
	if err != nil {
		return nil, err
	}
	if err := c.installPods(objects); err != nil {
		return nil, err
	}
	if err := c.readFiles(); err != nil {
		return nil, err
	}
	if err := c.readSecrets(); err != nil {
		return nil, err
	}
	c.setDefaults()
	if err := c.validate(document); err != nil {
		return c, err
	}
	if err := c.installAccounts(); err != nil {
		return c, err
	}
	c.callServicesInRun()
	return c, c.addOwnObjects()
}

func decode(path string, data []byte) (c *Config, document yamlfile.Node, err error) {
	if document, err = plan.OneDocument(path, data); err != nil {
		return nil, document, err
	}
	c = &Config{References: 3, MaxSkipped: 0.1}
	if err := document.Decode(c); err != nil {
		return nil, document, err
	}
	c.Path, err = filepath.Abs(path)
	return c, document, err
}

func (c *Config) setDefaults() {
	usesKubernetes := slices.ContainsFunc(c.Workloads, func(w Workload) bool {
		return slices.ContainsFunc(w.Steps, plan.Step.UsesKubernetes)
	})
	if c.Cluster == nil && (usesKubernetes || len(c.Sources) > 0) {
		c.Cluster = &Cluster{}
	}
	if c.Cluster != nil {
		c.Network = cmp.Or(c.Network, c.Cluster.Network)
	}
	c.setStoreDefaults()
	c.addImpliedWorkloads()
	c.setPodDefaults()
	s := &c.Settle
	s.Lenient = s.Deadline == 0
	s.Quiet = cmp.Or(s.Quiet, 300*time.Millisecond)
	s.Patience = cmp.Or(s.Patience, max(1500*time.Millisecond, 2*s.Quiet))
	s.Deadline = cmp.Or(s.Deadline, max(5*time.Second, 2*s.Patience))
	s.Timeout = cmp.Or(s.Timeout, max(30*time.Second, 3*s.Deadline))
}

func (c *Config) validate(document yamlfile.Node) error {
	at := func(key string) yamlfile.Place {
		if n, ok := document.Field(key); ok {
			return n.Place()
		}
		return c.Place
	}
	switch s := c.Settle; {
	case c.Operator.Place.File == "":
		return c.Place.Errorf("the key \"operator\" is missing; add operator: {command: [./bin/manager]}")
	case len(c.Workloads) == 0:
		return at("workloads").Errorf("there are no workloads; add one, with a name and steps")
	case c.Cluster == nil && c.Postgres == nil && c.Etcd == nil && len(c.Services) == 0:
		return c.Place.Errorf("the operator has no store to use; add manifests, postgres: {} or etcd: {}")
	case c.Cluster != nil && (c.Cluster.APIServers < 0 || c.Cluster.APIServers > 2):
		return at("cluster").Errorf("apiServers must be 1 or 2")
	case c.Cluster != nil && c.Cluster.Network != "" && c.Cluster.Network != c.Network:
		return at("network").Errorf("network is %s, but cluster.network is %s; remove the latter", c.Network, c.Cluster.Network)
	case c.References < 2 || c.References > 20:
		return at("references").Errorf("references must be from 2 to 20, since what varies is learnt by comparing them")
	case !(c.MaxSkipped >= 0 && c.MaxSkipped <= 1):
		return at("maxSkipped").Errorf("maxSkipped is a share, from 0 to 1")
	case s.Quiet > s.Patience || s.Quiet > s.Deadline || max(s.Patience, s.Deadline) >= s.Timeout:
		return at("settle").Errorf("quiet (%s) must not exceed patience (%s) or deadline (%s), and timeout (%s) must exceed both",
			s.Quiet, s.Patience, s.Deadline, s.Timeout)
	}
	if err := cmp.Or(c.validateActors(), c.validateServices(document), c.validateWorkloads(), c.validatePods(at)); err != nil {
		return err
	}
	for i := range c.Invariants {
		invariant := &c.Invariants[i]
		if (invariant.Always == "") == (invariant.Eventually == "") {
			return invariant.Place.Errorf("an invariant takes either always or eventually")
		}
		invariant.Name = cmp.Or(invariant.Name, string(invariant.Always+invariant.Eventually))
	}
	return nil
}

func (c *Config) validateWorkloads() error {
	lines := map[string]int{}
	for _, w := range c.Workloads {
		switch {
		case !plan.ValidName.MatchString(w.Name):
			return w.Place.Errorf("a workload needs a name of at most 63 letters, digits, spaces and -_. characters; found %q", w.Name)
		case output.Reserved(w.Name):
			return w.Place.Errorf("%q is the name of one of racelab's reports, which the workload's folder would replace; choose another", w.Name)
		case lines[w.Name] != 0:
			return w.Place.Errorf("the workload on line %d is also named %q", lines[w.Name], w.Name)
		case len(w.Steps) == 0:
			return w.Place.Errorf("the workload %q has no steps", w.Name)
		}
		lines[w.Name] = w.Place.Line
		if err := c.CheckSteps(w.Steps); err != nil {
			return err
		}
	}
	return nil
}

// Servers names the stock programs that a lab for this config runs.
func (c *Config) Servers() []string {
	switch {
	case c.Cluster != nil:
		return []string{"etcd", "kube-apiserver", "kube-controller-manager"}
	case c.Etcd != nil:
		return []string{"etcd"}
	}
	return nil
}
