package config

import (
	"errors"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/explore/pod"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// chartNamespace is where a chart is installed for an operator that runs as in its pod, unless it names another.
const chartNamespace = "racelab-system"

// HasPods reports whether any actor runs as in its pod.
func (c *Config) HasPods() bool {
	return slices.ContainsFunc(c.Actors(), func(actor Actor) bool { return actor.Deployment.Word != "" })
}

// installPods finds the actors' Deployments among the rendered objects, and sorts those into Manifests and LeftOut.
func (c *Config) installPods(objects []manifests.Object) error {
	if c.Operator.Deployment.Word != "" {
		t, err := pod.Find(objects, c.Operator.Deployment.Word)
		if err == nil && t.Namespace != manifests.RunNamespace && servesOwnNamespace(t, objects) && !c.stepsName(t.Namespace) {
			objects = manifests.MoveToRun(objects, t.Namespace)
		}
	}
	for _, actor := range c.editableActors() {
		if actor.Deployment.Word == "" {
			continue
		}
		var err error
		if actor.Pod, err = pod.Find(objects, actor.Deployment.Word); err != nil {
			return actor.Deployment.Place.Errorf("%w", err)
		}
		actor.Services = actor.Pod.Services(objects)
	}
	if !c.HasPods() {
		c.Manifests, c.LeftOut = manifests.ForLab(objects)
		return nil
	}
	issued, err := manifests.Issue(objects)
	if err != nil {
		return err
	}
	objects = slices.DeleteFunc(append(objects, issued...), func(o manifests.Object) bool {
		return slices.ContainsFunc(c.Actors(), func(actor Actor) bool { return actor.Pod != nil && actor.Pod.Owner.Unstructured == o.Unstructured })
	})
	c.Manifests, c.LeftOut = manifests.ForLab(objects)
	c.leaveOutOthersWebhooks(objects)
	for _, actor := range c.editableActors() {
		if actor.Pod == nil {
			continue
		}
		if err := c.fitToPod(actor); err != nil {
			return actor.Deployment.Place.Errorf("%w", err)
		}
	}
	return nil
}

var namesWatchedNamespace = regexp.MustCompile(`(?i)watch.*namespace`)

// servesOwnNamespace reports whether an operator would not see a workload in another
// namespace: its account may watch none, or it is told to watch its own.
func servesOwnNamespace(t *pod.Template, objects []manifests.Object) bool {
	env, _ := pod.Pod{Template: t, Home: t.Namespace, Data: dataOf(t, objects)}.Env(nil) // fitToPod reports it.
	settings := slices.Concat(t.Container.Command, t.Container.Args)
	for name, value := range env {
		settings = append(settings, name+"="+value)
	}
	for _, setting := range settings {
		name, value, _ := strings.Cut(pod.Expand(setting, env), "=")
		if value == t.Namespace && namesWatchedNamespace.MatchString(name) {
			return true
		}
	}
	account, err := access.Find(objects, t.Namespace+"/"+t.Account())
	return err == nil && !account.WatchesEverywhere(objects)
}

func (c *Config) stepsName(namespace string) bool {
	return slices.ContainsFunc(c.Workloads, func(w Workload) bool {
		return slices.ContainsFunc(w.Steps, func(step plan.Step) bool {
			return slices.ContainsFunc(step.Targets(), func(target plan.Target) bool { return target.Namespace == namespace })
		})
	})
}

// dataOf returns what the manifests have of a pod's sources.
func dataOf(t *pod.Template, objects []manifests.Object) map[pod.Source]map[string]string {
	found := map[pod.Source]map[string]string{}
	for _, source := range t.Sources() {
		if data, err := manifests.Data(objects, source.Kind, source.Name); err == nil {
			found[source] = data
		}
	}
	return found
}

// leaveOutOthersWebhooks drops the admission webhooks that only a program which is not run could serve.
func (c *Config) leaveOutOthersWebhooks(objects []manifests.Object) {
	if slices.ContainsFunc(c.Actors(), func(actor Actor) bool { return actor.namesWebhookPort || actor.Pod == nil }) {
		return
	}
	others := map[kubewire.Service]int32{}
	for _, t := range pod.All(objects) {
		maps.Copy(others, t.Services(objects))
	}
	c.Manifests = slices.DeleteFunc(c.Manifests, func(o manifests.Object) bool {
		called := o.WebhookServices()
		isOthers := !o.IsCRD() && len(called) > 0 && !slices.ContainsFunc(called, func(service kubewire.Service) bool {
			_, isServed := c.serverOf(service)
			return isServed || others[service] == 0
		})
		if isOthers {
			c.LeftOut = append(c.LeftOut, o)
		}
		return isOthers
	})
}

// fitToPod gives the actor its pod's account, and finds what would keep that pod from starting.
func (c *Config) fitToPod(actor *Actor) error {
	t := actor.Pod
	if _, err := t.Arguments(); errors.Is(err, pod.ErrScript) && actor.Build != "" && len(actor.Args) == 0 {
		return fmt.Errorf("in the %s, %w; give the program's arguments under args", t.Owner, err)
	}
	overrides, data := map[string]string{}, dataOf(t, c.Manifests)
	for name := range actor.Env {
		overrides[name] = ""
	}
	if _, err := (pod.Pod{Template: t, Data: data}).Env(overrides); err != nil {
		return err
	}
	if others := t.Others(); others != nil {
		c.Notes = append(c.Notes, fmt.Sprintf("the program stands for the container %s of the %s; not run: %s", t.Container.Name, t.Owner, strings.Join(others, ", ")))
	}
	if err := c.supplyVolumes(*actor, data); err != nil {
		return err
	}
	if actor.ServiceAccount.Word != "" {
		return nil
	}
	for _, name := range []string{t.Namespace + "/" + t.Account(), t.Account()} {
		if account, err := access.Find(c.Manifests, name); err == nil && account.Name == t.Account() {
			actor.ServiceAccount = Name{actor.Deployment.Place, name}
			return nil
		}
	}
	c.Notes = append(c.Notes, fmt.Sprintf("the manifests lack the ServiceAccount %s, so the %s runs as an administrator", t.Account(), t.Owner))
	return nil
}

var namesCertificate = regexp.MustCompile(`(?i)cert|tls|webhook|admission`)

// supplyVolumes deals with the mounted objects that the manifests lack. A certificate is
// then the work of an install Job or of the platform, and the lab issues it in their place.
func (c *Config) supplyVolumes(actor Actor, present map[pod.Source]map[string]string) error {
	for _, source := range actor.Pod.Required() {
		_, exists := present[source]
		switch {
		case exists, source == pod.RootCA:
		case source.Kind == pod.Secret && namesCertificate.MatchString(source.Name):
			var hosts []string
			for service := range actor.Services {
				hosts = append(hosts, service.Name+"."+actor.Pod.Namespace+".svc")
			}
			secret, err := manifests.ServingSecret(actor.Pod.Owner, source.Name, hosts)
			if err != nil {
				return err
			}
			c.Manifests = append(c.Manifests, secret)
		default:
			c.Notes = append(c.Notes, fmt.Sprintf("the manifests lack the %s %s, so its volume in the %s is empty until that is made", source.Kind, source.Name, actor.Pod.Owner))
		}
	}
	return nil
}

// addOwnObjects is called once the accounts are known. It passes over a pod in the run's
// namespace, where its objects would be taken for the workload's.
func (c *Config) addOwnObjects() error {
	for _, actor := range c.Actors() {
		t := actor.Pod
		if t == nil || t.Namespace == manifests.RunNamespace {
			continue
		}
		account, isLimited := c.Accounts[actor.Name]
		may := func(verb string, resource access.Resource) bool {
			return !isLimited || account.May(access.Permission{Verb: verb, Resource: resource})
		}
		if deployments := (access.Resource{Group: "apps", Name: "deployments"}); may("get", deployments) || may("list", deployments) {
			owner, err := t.OwnerObject()
			if err != nil {
				return actor.Deployment.Place.Errorf("%w", err)
			}
			c.OwnObjects = append(c.OwnObjects, owner)
		}
		if !t.KnowsName() || !may("get", access.Resource{Name: "pods"}) {
			continue
		}
		for _, client := range actor.Clients() {
			own, err := t.PodObject(client)
			if err != nil {
				return actor.Deployment.Place.Errorf("%w", err)
			}
			c.OwnObjects = append(c.OwnObjects, own)
		}
	}
	return nil
}
