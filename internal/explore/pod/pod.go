// Package pod works out what a kubelet would give a program from the Deployment
// that runs it: its arguments, variables and files. It needs no server.
package pod

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/labels"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/intstr"

	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/input/yamlfile"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// Template is the pod of a Deployment or a StatefulSet.
type Template struct {
	Owner manifests.Object
	// Namespace may be [manifests.RunNamespace].
	Namespace           string
	Labels, Annotations map[string]string
	Spec                corev1.PodSpec
	// Container is the one that the program stands for.
	Container corev1.Container
}

// All returns the templates among the objects.
func All(objects []manifests.Object) []*Template {
	var all []*Template
	for _, o := range objects {
		spec, ok := o.Pod()
		if !ok {
			continue
		}
		t := &Template{Owner: o, Namespace: cmp.Or(o.GetNamespace(), manifests.RunNamespace), Spec: spec}
		t.Labels, _, _ = unstructured.NestedStringMap(o.Object, "spec", "template", "metadata", "labels")
		t.Annotations, _, _ = unstructured.NestedStringMap(o.Object, "spec", "template", "metadata", "annotations")
		t.Container = t.mainContainer()
		all = append(all, t)
	}
	return all
}

// Find returns the template of that name. A name may be written NAMESPACE/NAME,
// and may leave out a prefix that kustomize or Helm adds.
func Find(objects []manifests.Object, name string) (*Template, error) {
	var names []string
	var exact, prefixed []*Template
	for _, t := range All(objects) {
		own := t.Owner.GetName()
		names = append(names, own)
		if name == own || name == t.Namespace+"/"+own {
			exact = append(exact, t)
		} else if strings.HasSuffix(own, "-"+name) {
			prefixed = append(prefixed, t)
		}
	}
	if exact == nil {
		exact = prefixed
	}
	switch {
	case len(exact) == 1:
		return exact[0], nil
	case len(exact) > 1:
		return nil, fmt.Errorf("%q fits several Deployments; write one in full, as %s/%s or %s/%s",
			name, exact[0].Namespace, exact[0].Owner.GetName(), exact[1].Namespace, exact[1].Owner.GetName())
	case names == nil:
		return nil, fmt.Errorf("the manifests have no Deployment %q, nor any other; add the folder or the chart that has it", name)
	}
	return nil, fmt.Errorf("the manifests have no Deployment %q; %s", name, yamlfile.Suggest(name, names))
}

func (t *Template) mainContainer() corev1.Container {
	containers := t.Spec.Containers
	for _, name := range []string{t.Annotations["kubectl.kubernetes.io/default-container"], "manager", t.Owner.GetName()} {
		if at := slices.IndexFunc(containers, func(c corev1.Container) bool { return c.Name == name }); at >= 0 {
			return containers[at]
		}
	}
	return containers[max(0, slices.IndexFunc(containers, func(c corev1.Container) bool { return !strings.Contains(c.Name, "proxy") }))]
}

// Inits returns the init containers that run the container's own program, each as a template of its own.
func (t *Template) Inits() []*Template {
	program := func(c corev1.Container) []string { return c.Command[:min(1, len(c.Command))] }
	var inits []*Template
	for _, c := range t.Spec.InitContainers {
		one := *t
		one.Container, one.Spec.InitContainers = c, nil
		isSidecar := c.RestartPolicy != nil
		if c.Image == t.Container.Image && slices.Equal(program(c), program(t.Container)) && !one.isWrapped() && !isSidecar {
			inits = append(inits, &one)
		}
	}
	return inits
}

// Others names the containers that are neither the program nor among [Template.Inits].
func (t *Template) Others() []string {
	var names []string
	for _, c := range slices.Concat(t.Spec.InitContainers, t.Spec.Containers) {
		isInit := slices.ContainsFunc(t.Inits(), func(one *Template) bool { return one.Container.Name == c.Name })
		if c.Name != t.Container.Name && !isInit {
			names = append(names, c.Name)
		}
	}
	return names
}

// Account is the name of its ServiceAccount.
func (t *Template) Account() string { return cmp.Or(t.Spec.ServiceAccountName, "default") }

// Services has the pod's port for each port of the Services that select it.
func (t *Template) Services(objects []manifests.Object) map[kubewire.Service]int32 {
	ports := map[kubewire.Service]int32{}
	for _, o := range objects {
		var service corev1.Service
		if o.GetKind() != "Service" || runtime.DefaultUnstructuredConverter.FromUnstructured(o.Object, &service) != nil {
			continue
		}
		if len(service.Spec.Selector) == 0 || !labels.SelectorFromSet(service.Spec.Selector).Matches(labels.Set(t.Labels)) {
			continue
		}
		for _, port := range service.Spec.Ports {
			target := t.Port(port.TargetPort)
			if port.TargetPort.Type == intstr.Int {
				target = cmp.Or(target, port.Port)
			}
			if target != 0 {
				ports[kubewire.Service{Name: service.Name, Port: port.Port}] = target
			}
		}
	}
	return ports
}

// Port resolves a Service's or a probe's. It is 0 for a name that the container lacks.
func (t *Template) Port(target intstr.IntOrString) int32 {
	for _, port := range t.Container.Ports {
		if target.Type == intstr.String && port.Name == target.StrVal {
			return port.ContainerPort
		}
	}
	return target.IntVal
}

// With returns the template with a run's variables filled in by expand.
func (t *Template) With(expand func(string) string) *Template {
	filled := *t
	filled.Namespace, filled.Container = expand(t.Namespace), *t.Container.DeepCopy()
	for _, words := range [][]string{filled.Container.Command, filled.Container.Args} {
		for i := range words {
			words[i] = expand(words[i])
		}
	}
	for i, variable := range filled.Container.Env {
		filled.Container.Env[i].Value = expand(variable.Value)
	}
	return &filled
}
