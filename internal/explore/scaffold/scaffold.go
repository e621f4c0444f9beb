// Package scaffold writes a first racelab.yaml for a kubebuilder project.
package scaffold

import (
	"bytes"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"

	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/input/manifests"
)

// Write creates the file at path from the config/ folder beside it, and returns
// what the user should know. It overwrites nothing.
func Write(path string) (warnings []string, err error) {
	taken := fmt.Errorf("%s already exists and was left as it is; move it, or name another file with -f", path)
	if _, err := os.Lstat(path); err == nil {
		return nil, taken
	}
	p := &project{dir: filepath.Dir(path)}
	for _, part := range []func() error{p.readManifests, p.writeOperator, p.writeWorkloads} {
		if err := part(); err != nil {
			return nil, err
		}
	}
	if _, err := config.Parse(path, p.text.Bytes()); err != nil {
		return nil, fmt.Errorf("the project gives no valid config: %w", err)
	}
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o644)
	if errors.Is(err, fs.ErrExist) {
		return nil, taken
	} else if err != nil {
		return nil, err
	}
	_, err = p.text.WriteTo(file)
	if err = errors.Join(err, file.Close()); err != nil {
		return nil, errors.Join(err, os.Remove(path))
	}
	return p.warnings, nil
}

type project struct {
	dir string
	// source is the folder that objects came from.
	source   string
	objects  []manifests.Object
	text     bytes.Buffer
	warnings []string
}

func (p *project) line(format string, args ...any) { fmt.Fprintf(&p.text, format+"\n", args...) }

func (p *project) warn(format string, args ...any) {
	p.warnings = append(p.warnings, fmt.Sprintf(format, args...))
}

func (p *project) readManifests() error {
	for _, source := range []string{"config/default", "config/crd", "config/crd/bases"} {
		objects, err := manifests.Load(filepath.Join(p.dir, source))
		if err == nil && slices.ContainsFunc(objects, manifests.Object.IsCRD) {
			p.source, p.objects = source, objects
			return nil
		}
		if _, missing := os.Stat(filepath.Join(p.dir, source)); err != nil && missing == nil {
			p.warn("%s was passed over: %v", source, err)
		}
	}
	return fmt.Errorf("found no CRD under %s; run this in a kubebuilder project, after `make manifests`%s",
		filepath.Join(p.dir, "config"), strings.Join(slices.Insert(p.warnings, 0, ""), "\n"))
}

// mainSource is the manager's main.go, which tells what flags it has.
func (p *project) mainSource() string {
	for _, name := range []string{"cmd/main.go", "main.go", "cmd/manager/main.go"} {
		if data, err := os.ReadFile(filepath.Join(p.dir, name)); err == nil {
			return string(data)
		}
	}
	return ""
}

func (p *project) writeOperator() error {
	main := p.mainSource()
	has := func(flag string) bool { return strings.Contains(main, `"`+flag+`"`) }
	command := []string{"./bin/manager"}
	for _, flag := range [][2]string{{"leader-elect", "false"}, {"metrics-bind-address", "0"}, {"health-probe-bind-address", "0"}} {
		if has(flag[0]) || main == "" {
			command = append(command, "--"+flag[0]+"="+flag[1])
		}
	}
	env := p.managerEnv()
	hasWebhooks := slices.ContainsFunc(p.objects, manifests.Object.HasWebhooks)
	freePort := hasWebhooks && has("webhook-port")
	switch {
	case freePort:
		command = append(command, "--webhook-port=${PORT_1}")
	case hasWebhooks:
		p.warn("the webhooks use port 9443, so plans run one at a time; give the manager a flag for the port, and set operator.webhookPort")
	case has("ENABLE_WEBHOOKS"):
		env["ENABLE_WEBHOOKS"] = "false"
	}
	if _, err := os.Stat(filepath.Join(p.dir, command[0])); err != nil {
		p.warn("bin/manager does not exist yet; run `make build` before `racelab explore`")
	}
	p.line("operator:\n  command:")
	for _, word := range command {
		p.line("    - %s", word)
	}
	if freePort {
		p.line("  webhookPort: ${PORT_1}")
	}
	if len(env) > 0 {
		p.line("  env:")
	}
	for _, name := range slices.Sorted(maps.Keys(env)) {
		p.line("    %q: %q", name, env[name])
	}
	p.line("manifests: [%s]", p.source)
	p.line("cluster:\n  # These run beside the garbage collector. Fewer make plans quicker.")
	p.line("  controllers: [%s]", strings.Join(p.controllers(), ", "))
	return nil
}

// managerEnv carries over the environment of the manager's Deployment.
func (p *project) managerEnv() map[string]string {
	env := map[string]string{}
	for _, o := range p.objects {
		container, isManager := o.Manager()
		for _, variable := range container.Env {
			switch from := variable.ValueFrom; {
			case !isManager:
			case from == nil:
				env[variable.Name] = strings.ReplaceAll(variable.Value, "${", "$${")
			case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.namespace":
				env[variable.Name] = "${NAMESPACE}"
			case from.FieldRef != nil && from.FieldRef.FieldPath == "metadata.name":
				env[variable.Name] = "${REPLICA}"
			default:
				p.warn("the manager takes %s from the cluster; give it a value under operator.env", variable.Name)
			}
		}
	}
	return env
}

// controllers are those of the kinds that the operator's roles name.
func (p *project) controllers() []string {
	var roles strings.Builder
	for _, o := range p.objects {
		if strings.HasSuffix(o.GetKind(), "Role") {
			fmt.Fprint(&roles, o.Object["rules"])
		}
	}
	return slices.DeleteFunc([]string{"deployment", "statefulset", "job"}, func(controller string) bool {
		return roles.Len() > 0 && !strings.Contains(roles.String(), controller+"s")
	})
}

func (p *project) writeWorkloads() error {
	files, err := manifests.Files(filepath.Join(p.dir, "config", "samples"))
	if err != nil && !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	p.line("workloads:")
	var names []string
	for _, file := range files {
		sample := "config/samples/" + filepath.Base(file)
		objects, err := manifests.Load(file)
		if err != nil {
			p.warn("%s was passed over: %v", sample, err)
		}
		if at := slices.IndexFunc(objects, p.isCustom); at >= 0 {
			name := strings.ToLower(objects[at].GetKind())
			for n := 2; slices.Contains(names, name); n++ {
				name = strings.ToLower(objects[at].GetKind()) + "-" + strconv.Itoa(n)
			}
			names = append(names, name)
			p.writeWorkload(name, sample, objects[at])
		}
	}
	if len(names) == 0 {
		return fmt.Errorf("found no sample of the project's CRDs in %s; add one, and run this again%s",
			filepath.Join(p.dir, "config", "samples"), strings.Join(slices.Insert(p.warnings, 0, ""), "\n"))
	}
	return nil
}

func (p *project) isCustom(sample manifests.Object) bool {
	return sample.GetName() != "" && slices.ContainsFunc(p.objects, func(o manifests.Object) bool {
		kind, _, _ := unstructured.NestedString(o.Object, "spec", "names", "kind")
		return o.IsCRD() && kind == sample.GetKind()
	})
}

func (p *project) writeWorkload(name, sample string, o manifests.Object) {
	spec, _ := o.Object["spec"].(map[string]any)
	if len(spec) == 0 {
		p.warn("%s has an empty spec, so the operator may have nothing to do; fill it in", sample)
	}
	target := fmt.Sprintf("apiVersion: %q, kind: %q, name: %q", o.GetAPIVersion(), o.GetKind(), o.GetName())
	if o.GetNamespace() != "" {
		target += fmt.Sprintf(", namespace: %q", o.GetNamespace())
	}
	p.line("  - name: %s\n    steps:\n      - apply: %q", name, sample)
	for _, field := range []string{"replicas", "size"} {
		count, _ := spec[field].(int64)
		for fewer := count - 1; fewer >= max(1, count-2); fewer-- {
			p.line("      - patch: {%s, merge: {spec: {%s: %d}}}", target, field, fewer)
		}
	}
	p.line("      - delete: {%s}\n      - apply: %q", target, sample)
}
