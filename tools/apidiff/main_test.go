package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
)

func TestOnlyAnIncompatibleChangeFails(t *testing.T) {
	const released = "type Options struct{ Name string }\nfunc Run(Options) error { return nil }\n"
	t.Chdir(t.TempDir())
	write := func(path, text string) {
		check(t, os.MkdirAll(filepath.Dir(path), 0o750))
		check(t, os.WriteFile(path, []byte(text), 0o600))
	}
	write("go.mod", "module example.com/m\ngo 1.26\n")
	write("a/a.go", "package a\n"+released)
	write("internal/b/b.go", "package b\nvar Old int\n")
	module, err := load()
	check(t, err)
	check(t, store("api.zip", module))
	write("internal/b/b.go", "package b\n")

	for _, c := range []struct{ source, want string }{
		{"package a\n" + released + "func Added() {}", ""},
		{"package a\n" + strings.Replace(released, "Run", "Start", 1), "Run: removed"},
		{"package a\n" + strings.Replace(released, "Name string", "Name int", 1), "Options.Name: changed from string to int"},
		{"package main\nfunc main() {}", "example.com/m/a: removed"},
	} {
		write("a/a.go", c.source)
		module, err := load()
		check(t, err)
		if err := compare("api.zip", module); (err == nil) != (c.want == "") || err != nil && !strings.Contains(err.Error(), c.want) {
			t.Errorf("%s\ngave %v, want %q", c.source, err, c.want)
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
