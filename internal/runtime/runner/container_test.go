package runner

import (
	"testing"

	"github.com/moby/moby/api/types/mount"
	. "github.com/onsi/gomega"
)

func TestAContainerRunsTheHostsBinaryOnlyWhereImagesAreSlow(t *testing.T) {
	spec := Spec{Name: "etcd", Binary: "/cache/etcd", Dir: t.TempDir()}
	mounts := func(imagesAreSlow bool, spec Spec) []mount.Mount {
		r := &dockerRuntime{imagesAreSlow: imagesAreSlow}
		r.images.Store(spec.Binary, "packed")
		request, err := r.request(t.Context(), spec)
		NewWithT(t).Expect(err).NotTo(HaveOccurred())
		return request.HostConfig.Mounts
	}
	g, shared := NewWithT(t), mount.Mount{Type: mount.TypeBind, Source: spec.Binary, Target: pathInImage(spec), ReadOnly: true}
	g.Expect(mounts(true, spec)).To(ContainElement(shared))
	g.Expect(mounts(false, spec)).NotTo(ContainElement(shared))
	spec.Unprivileged = true
	g.Expect(mounts(true, spec)).NotTo(ContainElement(shared))
}
