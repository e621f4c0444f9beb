package compose

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/mattn/go-shellwords"
	"go.yaml.in/yaml/v3"
)

// Build tells how an image is made. Dockerfile starts at Context.
type Build struct{ Context, Dockerfile, Target string }

// UnmarshalYAML also accepts the context alone.
func (b *Build) UnmarshalYAML(n *yaml.Node) error {
	type fields Build
	if n.Kind == yaml.ScalarNode {
		return n.Decode(&b.Context)
	}
	return n.Decode((*fields)(b))
}

// Words are a command's.
type Words []string

// UnmarshalYAML also accepts a line. One with a shell's operators becomes a shell's script.
func (w *Words) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.ScalarNode {
		return n.Decode((*[]string)(w))
	}
	parser := shellwords.NewParser()
	words, err := parser.Parse(n.Value)
	if err != nil {
		return fmt.Errorf("line %d: the command has an open quote or bracket", n.Line)
	}
	*w = append(Words{}, words...)
	if parser.Position >= 0 {
		*w = Words{"sh", "-c", n.Value}
	}
	return nil
}

// Environment has values by name.
type Environment map[string]string

// passedOn stands for the value of a variable that is only named.
const passedOn = "\x00"

// UnmarshalYAML accepts a mapping, or a list of NAME=VALUE.
func (e *Environment) UnmarshalYAML(n *yaml.Node) error {
	*e = Environment{}
	if n.Kind == yaml.SequenceNode {
		var lines []string
		err := n.Decode(&lines)
		for _, line := range lines {
			name, value, hasValue := strings.Cut(line, "=")
			if (*e)[name] = value; !hasValue {
				(*e)[name] = passedOn
			}
		}
		return err
	}
	var values map[string]*string
	err := n.Decode(&values)
	for name, value := range values {
		if (*e)[name] = passedOn; value != nil {
			(*e)[name] = *value
		}
	}
	return err
}

// Port is a container's Target, and the host's that leads to it, if any.
type Port struct{ Published, Target string }

// UnmarshalYAML also accepts [[IP:]PUBLISHED:]TARGET[/PROTOCOL].
func (p *Port) UnmarshalYAML(n *yaml.Node) error {
	type fields Port
	if n.Kind != yaml.ScalarNode {
		return n.Decode((*fields)(p))
	}
	text, _, _ := strings.Cut(n.Value, "/")
	parts := strings.Split(":"+text, ":")
	p.Published, p.Target = parts[len(parts)-2], parts[len(parts)-1]
	return nil
}

// Mount is a file or a folder of the project's in a container.
type Mount struct{ Source, Target string }

// UnmarshalYAML also accepts SOURCE:TARGET[:MODE]. It leaves Source empty for a volume, and for a path of the machine's.
func (m *Mount) UnmarshalYAML(n *yaml.Node) error {
	var long struct{ Type, Source, Target string }
	if n.Kind == yaml.ScalarNode {
		parts := strings.Split(n.Value+":", ":")
		long.Source, long.Target = parts[0], parts[1]
	} else if err := n.Decode(&long); err != nil {
		return err
	}
	if strings.HasPrefix(long.Source, ".") || long.Type == "bind" && !strings.HasPrefix(long.Source, "/") {
		m.Source, m.Target = long.Source, long.Target
	}
	return nil
}

// Conditions has what a service waits for, by the other's name.
type Conditions map[string]string

// Completed is the condition that the other has ended well.
const Completed = "service_completed_successfully"

// UnmarshalYAML passes over a list of names, which has no conditions.
func (c *Conditions) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	var others map[string]struct{ Condition string }
	err := n.Decode(&others)
	*c = Conditions{}
	for name, other := range others {
		(*c)[name] = other.Condition
	}
	return err
}

// aliases are a service's further names in its networks.
type aliases []string

func (a *aliases) UnmarshalYAML(n *yaml.Node) error {
	if n.Kind != yaml.MappingNode {
		return nil
	}
	var networks map[string]struct{ Aliases []string }
	err := n.Decode(&networks)
	for _, network := range networks {
		*a = append(*a, network.Aliases...)
	}
	slices.Sort(*a)
	return err
}

// pathList is a path, or a list of paths or of mappings that have one.
type pathList []string

func (l *pathList) UnmarshalYAML(n *yaml.Node) error {
	items := []*yaml.Node{n}
	if n.Kind == yaml.SequenceNode {
		items = n.Content
	}
	for _, item := range items {
		var long struct{ Path yaml.Node }
		item = cmp.Or(item.Alias, item)
		if item.Kind == yaml.MappingNode {
			if err := item.Decode(&long); err != nil {
				return err
			}
			item = &long.Path
		}
		for _, path := range append([]*yaml.Node{item}, item.Content...) {
			if path.Kind == yaml.ScalarNode {
				*l = append(*l, path.Value)
			}
		}
	}
	return nil
}

// base is the service that another extends.
type base struct{ File, Service string }

func (b *base) UnmarshalYAML(n *yaml.Node) error {
	type fields base
	if n.Kind == yaml.ScalarNode {
		return n.Decode(&b.Service)
	}
	return n.Decode((*fields)(b))
}
