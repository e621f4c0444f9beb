package config

import (
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/redact"
)

// Secrets is what the runs of a config keep out of all that they write.
type Secrets struct {
	// declared are the values in the user's files.
	declared redact.Known
	sources  *plan.Sources

	mu        sync.Mutex
	recurring map[string]*redact.Recurring
}

// Tell gives a run of the plan what is known before it starts.
func (s *Secrets) Tell(run *redact.Known, p plan.Plan) {
	run.Include(&s.declared)
	plan.Publish(run, p.Steps)
	run.Include(s.of(p.Workload).Known())
}

// Learn takes what a run of the plan has met. One with a fault may have met what no other does.
func (s *Secrets) Learn(run *redact.Known, p plan.Plan) {
	if p.IsPlain() {
		s.of(p.Workload).Add(run)
	}
}

func (s *Secrets) of(workload string) *redact.Recurring {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.recurring == nil {
		s.recurring = map[string]*redact.Recurring{}
	}
	if s.recurring[workload] == nil {
		s.recurring[workload] = new(redact.Recurring)
	}
	return s.recurring[workload]
}

// Adopt returns a plan that was read from a file, ready to run: with the texts
// that it refers to, and with its own Secrets known to the config's runs.
func (c *Config) Adopt(p plan.Plan) (plan.Plan, error) {
	steps, err := c.Secrets.sources.Resolve(p.Steps)
	if err != nil {
		return plan.Plan{}, err
	}
	plan.Declare(&c.Secrets.declared, steps)
	p.Steps = steps
	return p, nil
}

// readSecrets is called once the manifests have been read.
func (c *Config) readSecrets() error {
	c.Secrets = &Secrets{sources: plan.NewSources(c.Path)}
	known := &c.Secrets.declared
	for _, actor := range c.Actors() {
		known.Spare(actor.Clients()...)
	}
	for _, invariant := range c.Invariants {
		known.SpareLiterals(string(invariant.Always + invariant.Eventually))
	}
	objects := slices.Concat(c.Manifests, c.LeftOut)
	all := []plan.Step{{Apply: slices.DeleteFunc(slices.Clone(objects), manifests.Object.IsCRD)}}
	for i, w := range c.Workloads {
		c.Workloads[i].Steps = c.Secrets.sources.Add(w.Steps)
		all = append(all, w.Steps...)
	}
	plan.Declare(known, all)
	// A condition finds a digest where a store has the value.
	for i := range c.Invariants {
		v := &c.Invariants[i]
		v.Always, v.Eventually = plan.Condition(known.InName(string(v.Always))), plan.Condition(known.InName(string(v.Eventually)))
	}
	return c.fillInSecrets(objects)
}

// secretUse matches ${secret:NAME/KEY}, or its escaped form. It stands for a value of a Secret
// among the manifests, in a program's command, arguments and variables.
var secretUse = regexp.MustCompile(`\$?\$\{secret:([^/}]*)/?([^}]*)\}`)

func (c *Config) fillInSecrets(objects []manifests.Object) error {
	f := filler{objects: objects}
	for _, actor := range c.editableActors() {
		f.program(actor.Place, actor.Command, actor.Args, actor.Env)
		if p := actor.Previous; p != nil {
			f.program(p.Place, p.Command, p.Args, p.Env)
		}
	}
	for _, service := range c.Services {
		f.program(service.Place, service.Command, nil, service.Env)
	}
	return f.err
}

// filler puts in the values of Secrets, and keeps its first error.
type filler struct {
	objects []manifests.Object
	err     error
}

func (f *filler) program(place yamlfile.Place, command plan.Command, args []Text, env map[string]Text) {
	for i, word := range command.Words {
		command.Words[i] = f.text(place, word)
	}
	for i, word := range args {
		args[i] = Text(f.text(place, string(word)))
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		env[name] = Text(f.text(place, string(env[name])))
	}
}

func (f *filler) text(place yamlfile.Place, text string) string {
	return secretUse.ReplaceAllStringFunc(text, func(use string) string {
		if strings.HasPrefix(use, "$$") {
			return use[1:]
		}
		match := secretUse.FindStringSubmatch(use)
		name, key := match[1], match[2]
		data, err := manifests.Data(f.objects, "Secret", name)
		value, hasKey := data[key]
		switch {
		case f.err != nil:
		case err != nil:
			f.err = place.Errorf("%s: %w", use, err)
		case !hasKey:
			f.err = place.Errorf("%s: the Secret %s has no key %q; %s", use, name, key, yamlfile.Suggest(key, slices.Sorted(maps.Keys(data))))
		}
		return Escape(value)
	})
}

var anyVariable = regexp.MustCompile(`\$\{\w+\}`)

// Escape keeps a run from expanding the text, but for the namespace of a chart.
func Escape(text string) string {
	return anyVariable.ReplaceAllStringFunc(text, func(use string) string {
		if use == manifests.RunNamespace {
			return use
		}
		return "$" + use
	})
}
