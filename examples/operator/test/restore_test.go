package test

import (
	"os"
	"testing"

	. "github.com/onsi/gomega"

	"github.com/racelab/racelab/explore"
)

// keepsOwners forbids taking the owner off a Secret, as a restore with children-stay does.
const keepsOwners = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicy
metadata: {name: keeps-owners}
spec:
  matchConstraints:
    resourceRules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [secrets]}]
  validations:
    - expression: has(object.metadata.ownerReferences) || !has(oldObject.metadata.ownerReferences)
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingAdmissionPolicyBinding
metadata: {name: keeps-owners}
spec: {policyName: keeps-owners, validationActions: [Deny]}
`

func TestARestoreGoesThroughTheOperatorsWebhooks(t *testing.T) {
	t.Parallel()
	p := newProject(t).withWebhooks()
	result := p.explore(only("recreate", "restore"))
	p.Expect(result).To(explore.FindNothing())
	p.Expect(held(result)).To(Equal(3))
}

func TestARestoreThatAdmissionStopsHalfWayIsSkipped(t *testing.T) {
	t.Parallel()
	p := newProject(t).withWebhooks()
	p.Expect(os.WriteFile(p.path("policy.yaml"), []byte(keepsOwners), 0o600)).To(Succeed())
	p.edit("[config/default]", "[config/default, policy.yaml]")
	result := p.explore(only("recreate", "restore"))
	p.Expect(result.Findings).To(BeEmpty())
	p.Expect(result.String()).To(ContainSubstring("skipped, since the old objects cannot be taken away"))
}
