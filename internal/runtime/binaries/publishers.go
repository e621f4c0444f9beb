package binaries

import (
	"fmt"
	"slices"
)

// asset is an official binary, as its publisher offers it.
type asset struct {
	// folder is HOST/PATH. It holds file, and sums, which has the file's SHA-256.
	folder, file, sums string
	// member is the binary's path in file, if that is an archive.
	member string
}

// publisher lists the platforms that a program is released for, and finds its asset.
type publisher struct {
	platforms []Platform
	asset     func(Pin, Platform) asset
}

var (
	linuxPlatforms = []Platform{{"linux", "amd64"}, {"linux", "arm64"}, {"linux", "ppc64le"}, {"linux", "s390x"}}
	macPlatforms   = []Platform{{"darwin", "amd64"}, {"darwin", "arm64"}}
)

// publishers has the programs with official binaries, by name. Those for Linux
// are static, so they also run in an image with no base.
var publishers = map[string]publisher{
	"etcd":                    {slices.Concat(linuxPlatforms, macPlatforms), etcdAsset},
	"helm":                    {slices.Concat(linuxPlatforms, macPlatforms), helmAsset},
	"kube-apiserver":          {linuxPlatforms, kubernetesAsset},
	"kube-controller-manager": {linuxPlatforms, kubernetesAsset},
	"runc":                    {linuxPlatforms, runcAsset},
	"toxiproxy":               {append([]Platform{{"linux", "amd64"}, {"linux", "arm64"}}, macPlatforms...), toxiproxyAsset},
}

func etcdAsset(pin Pin, platform Platform) asset {
	name, extension := fmt.Sprintf("etcd-v%s-%s", pin.Release, platform), ".tar.gz"
	if platform.OS != "linux" {
		extension = ".zip"
	}
	return asset{
		folder: "github.com/etcd-io/etcd/releases/download/v" + pin.Release,
		file:   name + extension, sums: "SHA256SUMS", member: name + "/etcd",
	}
}

func helmAsset(pin Pin, platform Platform) asset {
	file := fmt.Sprintf("helm-v%s-%s.tar.gz", pin.Release, platform)
	return asset{folder: "get.helm.sh", file: file, sums: file + ".sha256sum", member: platform.String() + "/helm"}
}

func kubernetesAsset(pin Pin, platform Platform) asset {
	return asset{
		folder: fmt.Sprintf("dl.k8s.io/release/v%s/bin/%s/%s", pin.Release, platform.OS, platform.Arch),
		file:   pin.Name, sums: pin.Name + ".sha256",
	}
}

func runcAsset(pin Pin, platform Platform) asset {
	return asset{folder: "github.com/opencontainers/runc/releases/download/v" + pin.Release, file: "runc." + platform.Arch, sums: "runc.sha256sum"}
}

func toxiproxyAsset(pin Pin, platform Platform) asset {
	return asset{
		folder: "github.com/Shopify/toxiproxy/releases/download/v" + pin.Release,
		file:   "toxiproxy-server-" + platform.String(), sums: "checksums.txt",
	}
}

// published reports whether p has an official binary for any platform.
func (p Pin) published() bool {
	_, ok := publishers[p.Name]
	return ok
}

// asset returns p's official binary for the platform, if there is one.
func (p Pin) asset(platform Platform) (asset, bool) {
	from := publishers[p.Name]
	if !slices.Contains(from.platforms, platform) {
		return asset{}, false
	}
	return from.asset(p, platform), true
}
