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
	"strings"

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

func (p *project) writeOperator() error {
	manager := p.readManager()
	command := []string{"./bin/manager"}
	for _, flag := range quietFlags {
		if manager.flags[flag[0]] {
			command = append(command, "--"+flag[0]+"="+flag[1])
		}
	}
	if len(command) == 1 {
		p.warn("found no flag that turns off the manager's leader election, metrics or probes; if it listens on fixed ports, set operator.fixedPorts")
	}
	if left := manager.argsLeft(); len(left) > 0 {
		p.warn("the manager's Deployment also passes %s; add what it needs to operator.command", strings.Join(left, " "))
	}
	env := p.managerEnv()
	hasWebhooks := slices.ContainsFunc(p.objects, manifests.Object.HasWebhooks)
	freePort := hasWebhooks && manager.flags["webhook-port"]
	switch {
	case freePort:
		command = append(command, "--webhook-port=${PORT_1}")
	case hasWebhooks:
		p.warn("the webhooks use port 9443, so plans run one at a time; give the manager a flag for the port, and set operator.webhookPort")
	case manager.canDisableWebhooks:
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
