// Package compose reads as much of a Compose file as tells what runs, and how it is wired. It needs no Docker.
//
// Variables come from the project's files alone, so that the result is the same in any shell.
package compose

import (
	"cmp"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Files returns the text of a project's file, with LF for line ends, or "" if there is none.
type Files func(path string) string

// Service is one of a file's. Its paths start at the project's root.
type Service struct {
	Name          string                    `yaml:"-"`
	Image         string                    `yaml:"image"`
	Build         *Build                    `yaml:"build"`
	Entrypoint    Words                     `yaml:"entrypoint"`
	Command       Words                     `yaml:"command"`
	Environment   Environment               `yaml:"environment"`
	Ports         []Port                    `yaml:"ports"`
	Expose        []Port                    `yaml:"expose"`
	Volumes       []Mount                   `yaml:"volumes"`
	DependsOn     Conditions                `yaml:"depends_on"`
	Profiles      []string                  `yaml:"profiles"`
	Hostname      string                    `yaml:"hostname"`
	ContainerName string                    `yaml:"container_name"`
	Networks      aliases                   `yaml:"networks"`
	Deploy        struct{ Replicas string } `yaml:"deploy"`
	EnvFiles      pathList                  `yaml:"env_file"`
	Extends       *base                     `yaml:"extends"`
}

// Hosts returns the names by which other services reach it.
func (s Service) Hosts() []string {
	return slices.DeleteFunc(append([]string{s.Name, s.Hostname, s.ContainerName}, s.Networks...), func(name string) bool { return name == "" })
}

// deepest bounds a chain of extends or include, which may be a circle.
const deepest = 10

type reader struct {
	files     Files
	variables Environment
}

// Read returns the services by name. Each further file overrides those before it.
func Read(files Files, paths ...string) ([]Service, error) {
	r := reader{files: files}
	var err error
	r.variables, err = ReadEnv(files, path.Join(path.Dir(paths[0]), ".env"))
	if err == nil && len(r.variables) == 0 {
		r.variables, err = ReadEnv(files, ".env")
	}
	if err != nil {
		return nil, err
	}
	byName := map[string]Service{}
	for _, file := range paths {
		if err := r.add(byName, file, 0); err != nil {
			return nil, err
		}
	}
	var services []Service
	for _, name := range slices.Sorted(maps.Keys(byName)) {
		s, env := byName[name], Environment{}
		for _, file := range s.EnvFiles {
			more, err := ReadEnv(files, file)
			if err != nil {
				return nil, err
			}
			maps.Copy(env, more)
		}
		for key, value := range s.Environment {
			if value == passedOn {
				value = cmp.Or(r.variables[key], env[key])
			}
			env[key] = value
		}
		s.Name, s.Environment = name, env
		services = append(services, s)
	}
	return services, nil
}

type document struct {
	Include  pathList           `yaml:"include"`
	Services map[string]Service `yaml:"services"`
}

func (r reader) parse(file string, depth int) (d document, err error) {
	if depth > deepest {
		return d, fmt.Errorf("%s: its extends or include goes round in a circle", file)
	}
	var root yaml.Node
	err = yaml.Unmarshal([]byte(r.files(file)), &root)
	if err == nil && root.Kind != 0 {
		r.interpolate(&root)
		err = root.Decode(&d)
	}
	if err != nil {
		return d, fmt.Errorf("%s: %s", file, strings.Join(strings.Fields(strings.TrimPrefix(err.Error(), "yaml: ")), " "))
	}
	return d, nil
}

func (r reader) interpolate(n *yaml.Node) {
	if n.Kind == yaml.ScalarNode && strings.Contains(n.Value, "$") {
		n.Value, n.Tag = Expand(n.Value, r.variables), "!!str"
	}
	for _, child := range n.Content {
		r.interpolate(child)
	}
}

func (r reader) add(services map[string]Service, file string, depth int) error {
	d, err := r.parse(file, depth)
	if err != nil {
		return err
	}
	for _, included := range d.Include {
		if err := r.add(services, path.Join(path.Dir(file), included), depth+1); err != nil {
			return err
		}
	}
	for name, s := range d.Services {
		if s, err = r.resolve(s, file, depth); err != nil {
			return err
		}
		services[name] = services[name].overriddenBy(s)
	}
	return nil
}

// resolve makes a service's paths start at the root, and adds what it extends.
func (r reader) resolve(s Service, file string, depth int) (Service, error) {
	dir := path.Dir(file)
	if s.Build != nil && s.Build.Context != "" {
		s.Build.Context = path.Join(dir, s.Build.Context)
	}
	for i := range s.EnvFiles {
		s.EnvFiles[i] = path.Join(dir, s.EnvFiles[i])
	}
	s.Volumes = slices.DeleteFunc(s.Volumes, func(m Mount) bool { return m.Source == "" })
	for i := range s.Volumes {
		s.Volumes[i].Source = path.Join(dir, s.Volumes[i].Source)
	}
	if s.Extends == nil {
		return s, nil
	}
	if s.Extends.File != "" {
		file = path.Join(dir, s.Extends.File)
	}
	d, err := r.parse(file, depth+1)
	if err != nil {
		return s, err
	}
	extended, isThere := d.Services[s.Extends.Service]
	if !isThere {
		return s, fmt.Errorf("%s: there is no service %q to extend", file, s.Extends.Service)
	}
	extended, err = r.resolve(extended, file, depth+1)
	return extended.overriddenBy(s), err
}

func (s Service) overriddenBy(o Service) Service {
	s.Image, s.Hostname, s.ContainerName = cmp.Or(o.Image, s.Image), cmp.Or(o.Hostname, s.Hostname), cmp.Or(o.ContainerName, s.ContainerName)
	if s.Build != nil && o.Build != nil {
		o.Build = &Build{cmp.Or(o.Build.Context, s.Build.Context), cmp.Or(o.Build.Dockerfile, s.Build.Dockerfile), cmp.Or(o.Build.Target, s.Build.Target)}
	}
	s.Build, s.Deploy = cmp.Or(o.Build, s.Build), cmp.Or(o.Deploy, s.Deploy)
	if o.Entrypoint != nil {
		s.Entrypoint = o.Entrypoint
	}
	if o.Command != nil {
		s.Command = o.Command
	}
	s.Environment, s.DependsOn = union(s.Environment, o.Environment), union(s.DependsOn, o.DependsOn)
	s.Ports, s.Expose, s.Volumes = slices.Concat(s.Ports, o.Ports), slices.Concat(s.Expose, o.Expose), slices.Concat(s.Volumes, o.Volumes)
	s.Profiles, s.Networks, s.EnvFiles = slices.Concat(s.Profiles, o.Profiles), slices.Concat(s.Networks, o.Networks), slices.Concat(s.EnvFiles, o.EnvFiles)
	return s
}

func union[M ~map[string]string](earlier, later M) M {
	all := M{}
	maps.Copy(all, earlier)
	maps.Copy(all, later)
	return all
}
