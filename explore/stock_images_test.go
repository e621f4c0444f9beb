//go:build long

package explore_test

import (
	"io/fs"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"testing"

	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/internal/server/pgserver"
)

// managerImage has CloudNativePG's program where its own image does.
func managerImage(t *testing.T, manager string) Image {
	own := "operator/manager_" + runtime.GOARCH
	return Image{
		Config: ImageConfig{Entrypoint: []string{"/manager"}, User: "65532:65532", WorkingDir: "/"},
		Layers: [][]ImageFile{{{Name: own, Data: Must(os.ReadFile(manager))(t)}, {Name: "manager", Link: own}}},
	}
}

var library = regexp.MustCompile(`(/\S+) \(0x`)

// postgresImage has this machine's PostgreSQL and a shell, with the user that CloudNativePG expects.
func postgresImage(t *testing.T) Image {
	installed := Must(pgserver.Installed(t.Context()))(t)
	bin := filepath.Dir(installed.Binary)
	programs := append(Must(filepath.Glob(bin+"/*"))(t), "/bin/sh", "/bin/cp", "/usr/bin/locale")
	paths := slices.Concat(programs, Must(installed.Needs(t.Context()))(t), []string{"/usr/lib/locale/C.utf8"})
	for _, match := range library.FindAllStringSubmatch(string(Must(exec.CommandContext(t.Context(), "ldd", programs...).Output())(t)), -1) {
		paths = append(paths, match[1])
	}
	files := []ImageFile{
		{Name: "etc/passwd", Data: []byte("postgres:x:26:26::/var/lib/postgresql:/bin/sh\n")}, {Name: "etc/group", Data: []byte("postgres:x:26:\n")}, {Name: "tmp/"},
	}
	for _, top := range slices.Compact(slices.Sorted(slices.Values(paths))) {
		Check(t, filepath.WalkDir(top, func(path string, _ fs.DirEntry, err error) error {
			if info, missing := os.Stat(path); missing == nil && !info.IsDir() {
				files = append(files, ImageFile{Name: path[1:], Data: Must(os.ReadFile(path))(t)})
			}
			return err
		}))
	}
	return Image{Config: ImageConfig{Env: []string{"PATH=" + bin + ":/usr/bin:/bin", "LANG=C.UTF-8"}, User: "26:26"}, Layers: [][]ImageFile{files}}
}
