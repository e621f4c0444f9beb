package manifests

import (
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"maps"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"sync"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/runtime/binaries"
	"github.com/racelab/racelab/internal/runtime/child"
	"github.com/racelab/racelab/internal/runtime/rundir"
)

// Helm renders charts with the helm command, since its library would raise the
// k8s.io release of everybody who imports racelab.
type Helm struct {
	// Progress, if set, hears of a download or a build of helm, and of what a chart makes it fetch.
	Progress io.Writer
	// Offline makes either an error with [ErrOffline].
	Offline bool

	once sync.Once
	path string
	err  error
}

func (h *Helm) find(ctx context.Context) (string, error) {
	if named := os.Getenv("RACELAB_HELM_BINARY"); named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("correct or unset RACELAB_HELM_BINARY: %w", err)
		}
		return path, nil
	}
	path, err := exec.LookPath("helm")
	if err == nil {
		return path, nil
	}
	cache, err := binaries.OpenCache(h.Progress)
	if err == nil {
		pin, _ := binaries.Find("helm", "") // It is in the catalog.
		if _, isCached := cache.Path(pin, binaries.Native()); h.Offline && !isCached {
			return "", fmt.Errorf("a chart needs helm, which is not on PATH; install it, or let racelab get its own: %w", ErrOffline)
		}
		path, err = cache.Build(ctx, pin, binaries.Native())
	}
	if err != nil {
		return "", fmt.Errorf("a chart needs helm, which is not on PATH; install it, since racelab could not get its own: %w", err)
	}
	return path, nil
}

// homePlaceholder is the release's namespace while a chart is rendered for every run at once.
const homePlaceholder = "racelab-home"

// Render returns what `helm install` would apply. It asks no cluster and no repository.
// The chart learns of the kinds that a lab serves, with those that the installed objects define.
// A dependency that only a repository has gives one object, for which [Object.IsAbsentChart] is true.
func (h *Helm) Render(ctx context.Context, c Chart, installed ...Object) (_ []Object, err error) {
	h.once.Do(func() { h.path, h.err = h.find(ctx) })
	if h.err != nil {
		return nil, h.err
	}
	name, err := c.name()
	if err != nil {
		return nil, err
	}
	path, advice := string(c.Path), ""
	if len(lackingDependencies(path)) > 0 {
		scratch, failure := rundir.Create()
		if failure != nil {
			return nil, failure
		}
		defer func() { err = errors.Join(err, scratch.Remove()) }()
		if err := complete(path, scratch.Path, 0); err != nil {
			return nil, err
		}
		path, advice = scratch.Path, fmt.Sprintf("\nracelab fetches no dependency of a chart; run `helm dependency build %s`", c.Path)
	}
	schemas := remoteSchemas(path)
	if h.Offline && len(schemas) > 0 {
		return nil, schemas.Lacking()
	}
	schemas.Announce(h.Progress)
	if c.Namespace == RunNamespace {
		c.Namespace = ""
	}
	var stdout, stderr bytes.Buffer
	cmd := exec.Command(h.path, append(c.flags(installed), "--", cmp.Or(c.Release, name), path)...)
	cmd.Stdout, cmd.Stderr, cmd.Env = &stdout, &stderr, append(os.Environ(), "KUBECONFIG="+os.DevNull)
	if err := child.Run(ctx, cmd); err != nil {
		return nil, fmt.Errorf("helm cannot render the chart %s: %w\n%s%s", name, err, strings.TrimSpace(linkNotice.ReplaceAllString(stderr.String(), "")), advice)
	}
	objects, err := Parse("the output of `helm template` for "+name, stdout.Bytes())
	for i := range objects {
		objects[i].Place = c.Place
		objects[i].installIn(c.Namespace)
	}
	return objects, err
}

// linkNotice matches what helm says of each link in a chart's mirror.
var linkNotice = regexp.MustCompile(`.*found symbolic link.*\n`)

func (c Chart) flags(installed []Object) []string {
	args := []string{"template", "--include-crds", "--kube-version=" + binaries.KubernetesRelease, "--namespace=" + cmp.Or(c.Namespace, homePlaceholder)}
	args = append(args, "--api-versions="+strings.Join(capabilities(installed), ","))
	for _, values := range c.Values {
		args = append(args, `--values="`+strings.ReplaceAll(string(values), `"`, `""`)+`"`) // The flag is read as CSV.
	}
	for _, key := range slices.Sorted(maps.Keys(c.Set)) {
		args = append(args, "--set="+key+"="+literal.Replace(c.Set[key]))
	}
	return args
}

// literal keeps helm from reading a value as several, or as a list.
var literal = strings.NewReplacer(`\`, `\\`, ",", `\,`, "{", `\{`)

// installIn places a rendered object in a namespace, or for "" in that of each run.
func (o Object) installIn(namespace string) {
	isElsewhere := o.GetNamespace() != "" && o.GetNamespace() != homePlaceholder || strings.HasPrefix(o.GetKind(), "Cluster")
	switch {
	case o.IsCRD():
	case namespace != "":
		o.SetNamespace(cmp.Or(o.GetNamespace(), namespace)) // A lab drops it if the kind has none.
	case isElsewhere && o.GroupVersionKind().Group == "rbac.authorization.k8s.io":
		// With a variable in it, each run would need a control plane to itself.
	default:
		role, _, _ := unstructured.NestedStringMap(o.Object, "roleRef")
		replacePlaceholder(o.Object)
		if role["kind"] == "ClusterRole" {
			_ = unstructured.SetNestedStringMap(o.Object, role, "roleRef") // It was just read from there.
		}
	}
}

// replacePlaceholder spares a selector that excludes the operator's own namespace, since
// the run's also holds the objects that the operator is to serve.
func replacePlaceholder(value any) any {
	switch v := value.(type) {
	case string:
		return strings.ReplaceAll(v, homePlaceholder, RunNamespace)
	case []any:
		for i := range v {
			v[i] = replacePlaceholder(v[i])
		}
	case map[string]any:
		for key := range v {
			if v["operator"] != "NotIn" {
				v[key] = replacePlaceholder(v[key])
			}
		}
	}
	return value
}

// isChore reports whether o is a hook of Helm's that is no lasting part of an installation.
func (o Object) isChore() bool {
	hooks, isHook := o.GetAnnotations()["helm.sh/hook"]
	return isHook && (!strings.Contains(hooks, "-install") || o.GetKind() == "Job" || o.GetKind() == "Pod")
}
