package pod

import (
	"errors"
	"path"
	"regexp"
	"slices"
	"strings"
)

var (
	// launcher runs the command that follows it.
	launcher    = regexp.MustCompile(`^(tini|dumb-init|catatonit|exec|--)$`)
	shell       = regexp.MustCompile(`^(ba|da|a)?sh$`)
	interpreter = regexp.MustCompile(`^(python[\d.]*|kopf|java|node|ruby|dotnet)$`)
	// plainScript is one command, which means the same without a shell.
	plainScript = regexp.MustCompile(`^([\w ./:=,@+-]|\$\(\w+\))+$`)
)

// ErrScript means that only a shell could tell a program's arguments.
var ErrScript = errors.New("a shell script starts its program")

// Arguments returns those of the container's program, for another build of it. Each $(NAME) is still in them.
func (t *Template) Arguments() ([]string, error) {
	c := t.Container
	if len(c.Command) == 0 && (len(c.Args) == 0 || !path.IsAbs(c.Args[0])) {
		return c.Args, nil
	}
	if len(c.Command) > 0 && interpreter.MatchString(path.Base(c.Command[0])) {
		return c.Args, nil // The rest of the command names files of the image.
	}
	return afterProgram(slices.Concat(c.Command, c.Args))
}

// isWrapped reports whether the command's first word leaves open which program it runs.
func (t *Template) isWrapped() bool {
	if len(t.Container.Command) == 0 {
		return len(t.Container.Args) > 0 && path.IsAbs(t.Container.Args[0])
	}
	first := path.Base(t.Container.Command[0])
	return launcher.MatchString(first) || shell.MatchString(first) || interpreter.MatchString(first)
}

func afterProgram(words []string) ([]string, error) {
	switch {
	case len(words) == 0:
		return nil, nil
	case launcher.MatchString(path.Base(words[0])):
		return afterProgram(words[1:])
	case !shell.MatchString(path.Base(words[0])):
		return words[1:], nil
	case len(words) == 3 && words[1] == "-c" && plainScript.MatchString(strings.TrimSpace(words[2])):
		return afterProgram(strings.Fields(words[2]))
	}
	return nil, ErrScript
}

// Override adds arguments to others. A --flag=value takes the place of that flag.
func Override(arguments, added []string) []string {
	var kept []string
	for i := 0; i < len(arguments); i++ {
		name, _, hasValue := strings.Cut(arguments[i], "=")
		isReplaced := strings.HasPrefix(name, "-") && slices.ContainsFunc(added, func(word string) bool { return strings.HasPrefix(word, name+"=") })
		switch {
		case !isReplaced:
			kept = append(kept, arguments[i])
		case !hasValue && i+1 < len(arguments) && !strings.HasPrefix(arguments[i+1], "-"):
			i++ // That is its value.
		}
	}
	return append(kept, added...)
}

var reference = regexp.MustCompile(`\$\$|\$\([^)]*\)`)

// Expand replaces each $(NAME) that has a value, and turns $$ into $, as a kubelet does.
func Expand(text string, variables map[string]string) string {
	return reference.ReplaceAllStringFunc(text, func(use string) string {
		if use == "$$" {
			return "$"
		}
		if value, ok := variables[use[2:len(use)-1]]; ok {
			return value
		}
		return use
	})
}
