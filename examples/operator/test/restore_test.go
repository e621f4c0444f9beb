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

// failsOnOwners sends the same change to a webhook that the operator does not serve.
const failsOnOwners = `
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: fails-on-owners}
webhooks:
  - name: owners.demo.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    clientConfig: {service: {name: cache-operator-webhook-service, namespace: cache-operator-system, path: /unserved}}
    rules: [{apiGroups: [""], apiVersions: [v1], operations: [UPDATE], resources: [secrets]}]
    matchConditions:
      - {name: loses-owner, expression: "!has(object.metadata.ownerReferences) && has(oldObject.metadata.ownerReferences)"}
`

func TestARestoreGoesThroughTheOperatorsWebhooks(t *testing.T) {
	t.Parallel()
	p := newProject(t).withWebhooks()
	result := p.explore(only("recreate", "restore"))
	p.Expect(result).To(explore.FindNothing())
	p.Expect(held(result)).To(Equal(3))
}

func restoreUnder(t *testing.T, admission string) (project, explore.Result) {
	p := newProject(t).withWebhooks()
	p.Expect(os.WriteFile(p.path("admission.yaml"), []byte(admission), 0o600)).To(Succeed())
	p.edit("[config/default]", "[config/default, admission.yaml]")
	return p, p.explore(only("recreate", "restore"))
}

func TestARestoreThatAdmissionRefusesHalfWayIsSkipped(t *testing.T) {
	t.Parallel()
	p, result := restoreUnder(t, keepsOwners)
	p.Expect(result).To(explore.FindNothing())
	p.Expect(result.String()).To(ContainSubstring("skipped, since the old objects cannot be taken away"))
}

func TestARestoreThatABrokenWebhookStopsIsNoPass(t *testing.T) {
	t.Parallel()
	p, result := restoreUnder(t, failsOnOwners)
	p.Expect(result).NotTo(explore.FindNothing())
	p.Expect(result.Findings).To(BeEmpty())
	p.Expect(result.String()).To(ContainSubstring(`failed calling webhook "owners.`))
}
