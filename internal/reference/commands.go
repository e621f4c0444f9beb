package reference

import (
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
)

type command struct {
	Name, Use, Summary string
	Flags              []row
}

func commandsOf(root *cobra.Command) []command {
	var commands []command
	for _, c := range root.Commands() {
		described := command{Name: c.Name(), Use: root.Name() + " " + c.Use, Summary: c.Short}
		c.LocalFlags().VisitAll(func(flag *pflag.Flag) { described.Flags = append(described.Flags, flagRow(flag)) })
		commands = append(commands, described)
	}
	return commands
}

func flagRow(flag *pflag.Flag) row {
	value, usage := pflag.UnquoteUsage(flag)
	name := "`" + strings.TrimSpace("--"+flag.Name+" "+strings.ToUpper(value)) + "`"
	if flag.Shorthand != "" {
		name = "`-" + flag.Shorthand + "`, " + name
	}
	if !slices.Contains([]string{"", "false", "0", "0s", "[]"}, flag.DefValue) {
		usage += " (default: `" + flag.DefValue + "`)"
	}
	return row{name, usage}
}
