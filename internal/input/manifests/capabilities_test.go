package manifests

import (
	"testing"

	. "github.com/onsi/gomega"
)

func TestAChartLearnsOfTheKindsThatAreServed(t *testing.T) {
	g := NewWithT(t)
	installed, err := Parse("crd.yaml", []byte(`{apiVersion: apiextensions.k8s.io/v1, kind: CustomResourceDefinition, metadata: {name: a}, spec: {
      group: example.com, names: {kind: Pool}, versions: [{name: v1, served: true, storage: true}, {name: v0, served: false}]}}`))
	g.Expect(err).NotTo(HaveOccurred())

	served := capabilities(installed)

	g.Expect(served).To(ContainElements("v1/Pod", "policy/v1/PodDisruptionBudget", "example.com/v1", "example.com/v1/Pool"))
	g.Expect(served).NotTo(ContainElement(BeElementOf("policy/v1beta1/PodDisruptionBudget", "v1/PodList", "example.com/v0/Pool")))
}
