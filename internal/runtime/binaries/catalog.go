// Package binaries downloads or builds the servers, and keeps them in the
// user's cache.
//
// To be built, each stock server is a Go tool dependency of a module in pins/.
// The pins are not named go.mod and go.sum because a module download leaves
// nested modules out.
package binaries

import (
	"crypto/sha256"
	"embed"
	"fmt"
	"maps"
	"runtime"
	"slices"
	"strings"
)

//go:embed pins
var pins embed.FS

//go:embed relay/main.go
var relaySource []byte

// Pin is one release of one program.
type Pin struct {
	Name, Release string
	// Extended marks a program that the default scenarios do not need.
	Extended bool

	module, pkg, ldflags string
	// cgoTags is set for a program that needs a C compiler.
	cgoTags string
}

// The default releases.
const (
	EtcdRelease       = "3.6.18"
	KubernetesRelease = "1.37.2"
)

const (
	etcdPackage       = "go.etcd.io/etcd/server/v3"
	kubernetesModule  = "kubernetes-" + KubernetesRelease
	kubernetesLDFlags = "-X k8s.io/component-base/version.gitVersion=v" + KubernetesRelease +
		" -X k8s.io/component-base/version.gitMajor=1 -X k8s.io/component-base/version.gitMinor=37"
)

// Catalog lists every pin. A program's first entry is its default release.
func Catalog() []Pin {
	return []Pin{
		{Name: "etcd", Release: EtcdRelease, module: "etcd-" + EtcdRelease, pkg: etcdPackage},
		{Name: "etcd", Release: "3.5.16", module: "etcd-3.5.16", pkg: etcdPackage},
		{Name: "etcd", Release: "3.5.21", module: "etcd-3.5.21", pkg: etcdPackage},
		{Name: "etcd", Release: "3.7.4", module: "etcd-3.7.4", pkg: etcdPackage, Extended: true},
		{Name: "toxiproxy", Release: "2.11.0", module: "toxiproxy-2.11.0", pkg: "github.com/Shopify/toxiproxy/v2/cmd/server"},
		{Name: "relay", Release: "1", module: "relay", pkg: "."},
		{
			Name: "kube-apiserver", Release: KubernetesRelease, module: kubernetesModule,
			pkg: "k8s.io/kubernetes/cmd/kube-apiserver", ldflags: kubernetesLDFlags,
		},
		{
			Name: "kube-controller-manager", Release: KubernetesRelease, module: kubernetesModule,
			pkg: "k8s.io/kubernetes/cmd/kube-controller-manager", ldflags: kubernetesLDFlags,
		},
		{Name: "helm", Release: "4.3.3", module: "helm-4.3.3", pkg: "helm.sh/helm/v4/cmd/helm", Extended: true},
		{
			Name: "workflow-controller", Release: "4.0.5", module: "argo-4.0.5",
			pkg: "github.com/argoproj/argo-workflows/v4/cmd/workflow-controller", Extended: true,
		},
		{
			Name: "ray-operator", Release: "1.5.0", module: "kuberay-1.5.0",
			pkg: "github.com/ray-project/kuberay/ray-operator", Extended: true,
		},
	}
}

// Find returns the named program's pin. The release may be a minor one, such
// as "3.6", or empty for the default.
func Find(name, release string) (Pin, error) {
	var known []string
	for _, pin := range Catalog() {
		if pin.Name != name {
			continue
		}
		if release == "" || release == pin.Release || strings.HasPrefix(pin.Release, release+".") {
			return pin, nil
		}
		known = append(known, pin.Release)
	}
	if known == nil {
		return Pin{}, fmt.Errorf("racelab pins no program named %q", name)
	}
	return Pin{}, fmt.Errorf("%s %s is not pinned; choose one of %s", name, release, strings.Join(known, ", "))
}

func (p Pin) String() string { return p.Name + " " + p.Release }

// files returns the module that builds p, by file name.
func (p Pin) files() map[string][]byte {
	// A test proves that every module in the catalog is embedded.
	mod, _ := pins.ReadFile("pins/" + p.module + ".mod")
	sum, _ := pins.ReadFile("pins/" + p.module + ".sum")
	files := map[string][]byte{"go.mod": mod, "go.sum": sum}
	if p.module == "relay" {
		files["main.go"] = relaySource
	}
	if p == LabNode {
		addNodeSource(files)
	}
	return files
}

// Key changes whenever what p builds for the platform could.
func (p Pin) Key(platform Platform) string {
	files := p.files()
	source := p.cgoTags
	for _, name := range slices.Sorted(maps.Keys(files)) {
		if strings.HasSuffix(name, ".go") {
			source += string(files[name])
		}
	}
	return shortHash(p.pkg, p.ldflags, platform.String(), string(files["go.mod"]), string(files["go.sum"]), source)
}

// entry names p's folder in the cache, whether it is downloaded or built.
func (p Pin) entry(platform Platform) string { return p.Name + "-" + p.Release + "-" + p.Key(platform) }

func shortHash(parts ...string) string {
	sum := sha256.Sum256([]byte(strings.Join(parts, "\x00")))
	return fmt.Sprintf("%x", sum[:6])
}

// Platform is what a binary is built for.
type Platform struct{ OS, Arch string }

// Native is this machine's platform.
func Native() Platform { return Platform{OS: runtime.GOOS, Arch: runtime.GOARCH} }

func (p Platform) String() string { return p.OS + "-" + p.Arch }
