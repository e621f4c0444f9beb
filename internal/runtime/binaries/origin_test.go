package binaries

import (
	"runtime/debug"
	"testing"

	. "github.com/onsi/gomega"
)

func TestSettingsChooseTheOrigin(t *testing.T) {
	g := NewWithT(t)
	t.Setenv("RACELAB_MIRROR", "")
	// This program is one of racelab's own tests, so its default is to build.
	for servers, want := range map[string]origin{"": {}, "source": {}, "auto": {download: true}, "download": {download: true, insist: true}} {
		t.Setenv("RACELAB_SERVERS", servers)
		g.Expect(readOrigin()).To(Equal(want), servers)
	}
	t.Setenv("RACELAB_SERVERS", "Source")
	g.Expect(OpenCache(nil)).Error().To(MatchError(`unknown RACELAB_SERVERS "Source": use auto, download or source`))

	t.Setenv("RACELAB_SERVERS", "auto")
	for mirror, want := range map[string]string{
		"":                           "https://dl.k8s.io/release/x",
		"http://127.0.0.1:81":        "http://127.0.0.1:81/dl.k8s.io/release/x",
		"https://127.0.0.1/a%20b/c/": "https://127.0.0.1/a%20b/c/dl.k8s.io/release/x",
	} {
		t.Setenv("RACELAB_MIRROR", mirror)
		o, err := readOrigin()
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(o.address("dl.k8s.io/release/x").String()).To(Equal(want))
	}
	for _, mirror := range []string{"127.0.0.1:81", "mirror", "/srv/mirror", "ftp://127.0.0.1", "http://"} {
		t.Setenv("RACELAB_MIRROR", mirror)
		g.Expect(OpenCache(nil)).Error().To(MatchError(HavePrefix("RACELAB_MIRROR is not a URL")), mirror)
	}
}

func TestOnlyOurOwnTestsBuildByDefault(t *testing.T) {
	const ours, files = "github.com/racelab/racelab", "command-line-arguments.test"
	released := debug.Module{Path: ours, Version: "v1.0.0"}
	for _, c := range []struct {
		program, module string
		racelab         debug.Module
		own             bool
	}{
		{ours + ".test", ours, debug.Module{}, true},
		{ours + "/examples/seats.test", ours + "/examples", released, true},
		{files, "", debug.Module{Path: ours, Version: "(devel)"}, true},
		{files, "", debug.Module{Path: ours, Version: "v0.0.0", Replace: &debug.Module{Path: "../"}}, true},
		{files, "", released, false},
		{ours + "/cmd/racelab", ours, debug.Module{}, false},
		{ours + "-addon.test", ours + "-addon", released, false},
		{"example.com/operator/test.test", "example.com/operator", released, false},
	} {
		info := &debug.BuildInfo{Path: c.program, Main: debug.Module{Path: c.module}, Deps: []*debug.Module{&c.racelab}}
		NewWithT(t).Expect(isOwnTest(info)).To(Equal(c.own), "%+v", c)
	}
}
