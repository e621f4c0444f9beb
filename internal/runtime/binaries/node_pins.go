package binaries

import (
	"embed"
	"io/fs"
	"strings"
)

//go:embed _node/*.go nodeapi/api.go nodeapi/line.go
var nodeSource embed.FS

// The programs that real pods need. They run only on Linux, and so are not in the [Catalog].
var (
	// LabNode is racelab's own, from the folder _node.
	LabNode = Pin{Name: "lab-node", Release: "1", module: "lab-node", pkg: "./node"}
	// Runc has a part in C. Its tags leave out what needs further libraries, or is never used here.
	Runc = Pin{
		Name: "runc", Release: "1.6.1", module: "runc-1.6.1", pkg: "github.com/opencontainers/runc",
		cgoTags: "runc_nocriu,urfave_cli_no_template,godbus_no_tcp,netgo,osusergo",
	}
)

func addNodeSource(files map[string][]byte) {
	paths, _ := fs.Glob(nodeSource, "*/*.go") // The pattern is valid.
	for _, path := range paths {
		files[strings.TrimPrefix(path, "_")], _ = nodeSource.ReadFile(path) // It has just been listed.
	}
}

// buildEnv returns what the pin's build needs besides the usual.
func (p Pin) buildEnv() []string {
	if p.cgoTags == "" {
		return nil
	}
	return []string{"CGO_ENABLED=1", "GOFLAGS=-buildvcs=false -tags=" + p.cgoTags}
}
