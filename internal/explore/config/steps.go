package config

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/yamlfile"
)

// maxOrders bounds the serial orders of a workload, each of which needs runs without a fault.
const maxOrders = 24

// CheckSteps finds what rules the steps out before any server starts.
func (c *Config) CheckSteps(steps []plan.Step) error {
	kinds := c.customKinds()
	for i, step := range steps {
		if step.UsesKubernetes() && c.Cluster == nil {
			return step.Place.Errorf("this step needs Kubernetes, which %s does not use", c.Place.File)
		}
		for _, branch := range step.Branches() {
			if err := cmp.Or(c.checkKept(branch, steps[:i], steps), c.checkRequest(branch, branch.Needs(steps))); err != nil {
				return branch.Place.Errorf("%w", err)
			}
		}
		for _, target := range step.Targets() {
			group, _, _ := strings.Cut(target.APIVersion, "/")
			named := target.APIVersion + " " + target.Kind
			if len(kinds[group]) > 0 && !slices.Contains(kinds[group], named) {
				return step.Place.Errorf("no CRD among the manifests serves %s; %s", named, yamlfile.Suggest(named, kinds[group]))
			}
		}
		if step.Vary != nil {
			if _, err := plan.Object(steps[:i], step.Vary.Target); err != nil {
				return step.Place.Errorf("%s cannot be varied: %w", step.Vary.Target, err)
			}
		}
		if plan.Orders(steps[:i+1]) > maxOrders {
			return step.Place.Errorf("with this step the workload has more than %d serial orders; split it", maxOrders)
		}
	}
	return nil
}

var variableName = regexp.MustCompile(`^\w+$`)

func (c *Config) checkKept(step plan.Step, earlier, whole []plan.Step) error {
	for _, name := range slices.Sorted(maps.Keys(step.Keeps())) {
		if !variableName.MatchString(name) || slices.Contains(c.variables(), name) || strings.HasSuffix(name, urlSuffix) {
			return fmt.Errorf("keep cannot set %q; use letters, digits and _, and no name of the run's own or one that ends in %s", name, urlSuffix)
		}
	}
	if name, lacksOne := step.Lacks(earlier, whole); lacksOne {
		return fmt.Errorf("${%s} is used before the step that keeps it has ended", name)
	}
	if needs := step.Needs(whole); step.SQL != "" && len(needs) > 0 {
		return fmt.Errorf("${%s} is from an answer, which only an http or exec step can use", needs[0])
	}
	return nil
}

func (c *Config) checkRequest(step plan.Step, kept []string) error {
	switch {
	case step.SQL != "" && c.Postgres == nil:
		return fmt.Errorf("this step needs Postgres, which %s does not use", c.Place.File)
	case step.Data > 0 && c.Data == nil:
		return errors.New("this step needs the commands under the key data")
	case step.Data > 0 && c.HasRealPods():
		return errors.New("real pods get data all through each plan; remove this step")
	case step.HTTP == nil:
		return nil
	}
	for _, name := range variablesIn(step.HTTP.URL) {
		switch {
		case slices.Contains(kept, name):
		case !slices.Contains(c.variables(), name):
			return fmt.Errorf("unknown variable ${%s}; %s", name, yamlfile.Suggest(name, c.variables()))
		case slices.Contains(PortVariables(), name) && !c.uses(name):
			return fmt.Errorf("no program is given ${%s}, so nothing listens there", name)
		}
	}
	return nil
}

// dataValues is how many the implied workload writes.
const dataValues = 3

// addImpliedWorkloads adds one for a program that needs no step, and one for data that no step writes.
func (c *Config) addImpliedWorkloads() {
	add := func(name string, place yamlfile.Place, step plan.Step) {
		for slices.ContainsFunc(c.Workloads, func(w Workload) bool { return w.Name == name }) {
			name += "-values"
		}
		step.Place = place
		c.Workloads = append(c.Workloads, Workload{Place: place, Name: name, Steps: []plan.Step{step}})
	}
	if c.Data != nil && !c.HasRealPods() && !c.hasStep(func(s plan.Step) bool { return s.Data > 0 }) {
		add("data", c.Data.Place, plan.Step{Data: dataValues})
	}
	if len(c.Workloads) == 0 && c.Operator.Once {
		add("start", c.Operator.Place, plan.Step{Wait: &plan.Wait{Until: "true"}})
	}
}

func (c *Config) hasStep(fits func(plan.Step) bool) bool {
	return slices.ContainsFunc(c.Workloads, func(w Workload) bool {
		return slices.ContainsFunc(w.Steps, func(step plan.Step) bool { return slices.ContainsFunc(step.Branches(), fits) })
	})
}

// CRD returns the definition of the target's kind among the manifests, or nil.
func (c *Config) CRD(target plan.Target) *unstructured.Unstructured {
	for _, o := range c.Manifests {
		if stored, isCRD := o.Stored(); isCRD && stored.Kind == target.Kind && strings.HasPrefix(target.APIVersion, stored.Group+"/") {
			return o.Unstructured
		}
	}
	return nil
}

// customKinds lists "group/version Kind" by group.
func (c *Config) customKinds() map[string][]string {
	kinds := map[string][]string{}
	for _, o := range c.Manifests {
		group, _, _ := unstructured.NestedString(o.Object, "spec", "group")
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		field, _, _ := unstructured.NestedFieldNoCopy(o.Object, "spec", "versions")
		versions, _ := field.([]any)
		for _, version := range versions {
			if fields, ok := version.(map[string]any); ok && o.IsCRD() {
				kinds[group] = append(kinds[group], fmt.Sprintf("%s/%v %s", group, fields["name"], kind))
			}
		}
	}
	return kinds
}
