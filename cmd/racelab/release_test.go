package main

import (
	"fmt"
	"os"
	"path/filepath"
	"testing"

	. "github.com/onsi/gomega"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/racelab/racelab/internal/release"
)

const releasedCommands = "../../internal/release/testdata/commands.txt"

// usesOf lists each way to call the command and those below it.
func usesOf(command *cobra.Command) []string {
	if !command.HasParent() { // Cobra adds these only when it runs.
		command.InitDefaultHelpCmd()
		command.InitDefaultCompletionCmd()
		command.InitDefaultVersionFlag()
	}
	path := command.CommandPath()
	uses := []string{path}
	for count := range 4 {
		if command.Runnable() && command.ValidateArgs(make([]string, count)) == nil {
			uses = append(uses, fmt.Sprintf("%s takes %d arguments", path, count))
		}
	}
	add := func(flag *pflag.Flag) {
		uses = append(uses, fmt.Sprintf("%s --%s has type %s, by default %q", path, flag.Name, flag.Value.Type(), flag.DefValue))
		if flag.Shorthand != "" {
			uses = append(uses, fmt.Sprintf("%s -%s means --%s", path, flag.Shorthand, flag.Name))
		}
	}
	command.LocalFlags().VisitAll(add)
	command.InheritedFlags().VisitAll(add)
	for _, below := range command.Commands() {
		uses = append(uses, usesOf(below)...)
	}
	return uses
}

func TestReleasedCommandsAndFlagsRemain(t *testing.T) {
	NewWithT(t).Expect(release.Check(releasedCommands, usesOf(newRootCommand()))).To(Succeed())
}

func TestReleasedCommandsGuardFailsOnABreak(t *testing.T) {
	t.Setenv(release.RecordVariable, "")
	for lost, change := range map[string]func(*cobra.Command){
		"racelab explore\n":            func(c *cobra.Command) { c.Parent().RemoveCommand(c) },
		"explore takes 0 arguments":    func(c *cobra.Command) { c.Args = cobra.ExactArgs(1) },
		"explore --budget has":         func(c *cobra.Command) { c.Flag("budget").Name = "limit" },
		"explore -f means --file":      func(c *cobra.Command) { c.Flag("file").Shorthand = "c" },
		"explore --lanes has type int": func(c *cobra.Command) { c.Flag("lanes").Value = c.Flag("out").Value },
		`by default "racelab-out"`:     func(c *cobra.Command) { c.Flag("out").DefValue = "out" },
	} {
		g, root := NewWithT(t), newRootCommand()
		command, _, err := root.Find([]string{"explore"})
		g.Expect(err).NotTo(HaveOccurred())
		change(command)
		g.Expect(release.Check(releasedCommands, usesOf(root))).To(MatchError(ContainSubstring(lost)))
	}
}

func TestReleasedFilesGiveTheSameExitStatus(t *testing.T) {
	g, runs := NewWithT(t), t.TempDir()
	g.Expect(os.CopyFS(runs, os.DirFS("../../internal/release/testdata/runs"))).To(Succeed())
	for dir, want := range map[string]exitStatus{
		"1/chaos/learner/store-drift/3.5.16": exitViolated,
		"1/chaos/learner/store-drift/3.5.21": exitPassed,
		"1/twice/twice/crash/1":              exitViolated,
		"1/twice/twice/failed-write/1":       exitPassed,
	} {
		g.Expect(invoke(t, "check", filepath.Join(runs, dir))).To(HaveField("Status", want), dir)
	}
	g.Expect(invoke(t, "report", filepath.Join(runs, "1/chaos"), "--out", t.TempDir(), "--as-expected")).To(HaveField("Status", exitPassed))
	g.Expect(invoke(t, "report", filepath.Join(runs, "1/twice"), "--out", t.TempDir())).To(HaveField("Status", exitViolated))
}
