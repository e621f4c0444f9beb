package binaries

import (
	"errors"
	"fmt"
	"net/url"
	"os"
	"runtime/debug"
	"slices"
	"strings"
)

// origin says where a server that the cache lacks comes from. The zero value
// builds it, and never downloads.
type origin struct {
	// download allows a download, and insist forbids a build in its place.
	download, insist bool
	// mirror stands in for the publishers' hosts, unless it is nil.
	mirror   *url.URL
	patience patience
}

// readOrigin reads RACELAB_SERVERS and RACELAB_MIRROR.
func readOrigin() (origin, error) {
	var o origin
	switch servers := os.Getenv("RACELAB_SERVERS"); servers {
	case "":
		info, known := debug.ReadBuildInfo()
		o.download = !known || !isOwnTest(info)
	case "auto":
		o.download = true
	case "download":
		o.download, o.insist = true, true
	case "source":
	default:
		return o, fmt.Errorf("unknown RACELAB_SERVERS %q: use auto, download or source", servers)
	}
	if text := os.Getenv("RACELAB_MIRROR"); text != "" {
		mirror, err := url.Parse(text)
		if err != nil || mirror.Host == "" || mirror.Scheme != "http" && mirror.Scheme != "https" {
			// The value may hold a password, so it is not repeated.
			return o, errors.New("RACELAB_MIRROR is not a URL such as https://mirror.example.com/path")
		}
		o.mirror = mirror
	}
	return o, nil
}

// isOwnTest reports whether the program is a test of racelab or of a module
// nested in it. Those download nothing unless told to, however they are
// started. A user's test does.
func isOwnTest(program *debug.BuildInfo) bool {
	const module = "github.com/racelab/racelab"
	if program.Path == "command-line-arguments.test" {
		// A test that is named by its files has no module. Ours use racelab from the checkout.
		return slices.ContainsFunc(program.Deps, func(dep *debug.Module) bool {
			return dep.Path == module && (dep.Replace != nil || dep.Version == "(devel)")
		})
	}
	return strings.HasSuffix(program.Path, ".test") && strings.HasPrefix(program.Main.Path+"/", module+"/")
}

// address returns where to ask for a publisher's file, given as HOST/PATH.
func (o origin) address(file string) *url.URL {
	if o.mirror != nil {
		return o.mirror.JoinPath(file)
	}
	host, path, _ := strings.Cut(file, "/")
	return &url.URL{Scheme: "https", Host: host, Path: "/" + path}
}
