package judge_test

import (
	"testing"

	. "github.com/onsi/gomega"
	rbacv1 "k8s.io/api/rbac/v1"

	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/explore/judge"
	"github.com/racelab/racelab/internal/explore/ledger"
	. "github.com/racelab/racelab/internal/labtest"
	"github.com/racelab/racelab/reports"
)

func TestNoPermissionIsCalledUnusedIfNoRunCouldBeMade(t *testing.T) {
	g, r := NewWithT(t), resizer([]string{"Pod a"}, 1)
	r.Config.Accounts = map[string]access.Account{r.Config.Operator.Name: {Name: "manager", Grants: []access.Grant{
		{Rules: []rbacv1.PolicyRule{{APIGroups: []string{""}, Resources: []string{"secrets"}, Verbs: []string{"delete"}}}}}}}
	g.Expect(explore(t, r, "crash").Coverage.Accounts).To(ConsistOf(HaveField("Unused", ConsistOf(reports.Permission{Verb: "delete", Resource: "secrets"}))))

	runs := &ledger.Ledger{}
	j := judge.New(r.Policy("crash"), runs)
	_, lacks, err := j.Judge()
	Check(t, err)
	for _, request := range lacks {
		Check(t, runs.Add(t.Context(), *request, runs.DirFor(*request), ledger.Record{Ended: ledger.Failed, Reason: "it would not start"}))
	}
	report, _, err := j.Judge()
	Check(t, err)
	g.Expect(report.Problems).NotTo(BeEmpty())
	g.Expect(j.Coverage().Accounts).To(BeEmpty())
}
