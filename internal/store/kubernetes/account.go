package kubernetes

import (
	"context"
	"fmt"
	"slices"
	"time"

	authenticationv1 "k8s.io/api/authentication/v1"
	authorizationv1 "k8s.io/api/authorization/v1"
	rbacv1 "k8s.io/api/rbac/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/util/wait"
	typedauthorizationv1 "k8s.io/client-go/kubernetes/typed/authorization/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	typedrbacv1 "k8s.io/client-go/kubernetes/typed/rbac/v1"
	"k8s.io/client-go/rest"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/access"
	"github.com/racelab/racelab/internal/explore/config"
)

// rolesTimeout bounds the wait for roles to take effect.
const rolesTimeout = 30 * time.Second

// ViewOf returns the cluster as an actor reaches it: with a token of its service account, if it has one.
func (s *Session) ViewOf(ctx context.Context, actor string) (*fixtures.Kubernetes, error) {
	view := s.Kubernetes
	for _, other := range s.pool.config.Actors() {
		if other.Name == actor && other.Pod != nil {
			view = backstage.Of(view).AtHome(other.Pod.Namespace)
		}
	}
	account, ok := s.pool.config.Accounts[actor]
	if !ok {
		return view, nil
	}
	admin := s.Admin()
	if s.guard != nil { // The account may be the user's, and a token changes nothing of it.
		admin = s.guard.cluster.admin
	}
	core, err := typedcorev1.NewForConfig(admin)
	if err != nil {
		return nil, err
	}
	issued, err := core.ServiceAccounts(account.Namespace).CreateToken(ctx, account.Name, &authenticationv1.TokenRequest{}, metav1.CreateOptions{})
	if err != nil {
		return nil, fmt.Errorf("get a token of the ServiceAccount %s: %w", account.Name, err)
	}
	return view.As(issued.Status.Token), nil
}

// awaitGrants returns once the authorizer knows the manifests' roles. It reads them
// through a cache, and a Forbidden from before that has caught up is nobody's bug.
func (s *Session) awaitGrants(ctx context.Context, variables config.Variables) error {
	for _, account := range s.pool.config.Accounts {
		as := s.Admin()
		as.Impersonate.UserName = account.User()
		reviews, err := typedauthorizationv1.NewForConfig(as)
		if err != nil {
			return err
		}
		for _, grant := range account.Grants {
			review := &authorizationv1.SelfSubjectRulesReview{}
			if review.Spec.Namespace = variables.Expand(grant.Namespace); grant.Namespace == "" {
				review.Spec.Namespace = s.Namespace
			}
			err := wait.PollUntilContextTimeout(ctx, 5*time.Millisecond, rolesTimeout, true, func(ctx context.Context) (bool, error) {
				answer, err := reviews.SelfSubjectRulesReviews().Create(ctx, review, metav1.CreateOptions{})
				return err == nil && access.Allows(policyRules(answer.Status.ResourceRules), access.Permissions(grant.Rules)...), err
			})
			if err != nil {
				return fmt.Errorf("wait until the ServiceAccount %s has the rules of %s: %w", account.Name, grant.Role, err)
			}
		}
	}
	return nil
}

func policyRules(reviewed []authorizationv1.ResourceRule) []rbacv1.PolicyRule {
	var rules []rbacv1.PolicyRule
	for _, rule := range reviewed {
		rules = append(rules, rbacv1.PolicyRule{Verbs: rule.Verbs, APIGroups: rule.APIGroups, Resources: rule.Resources})
	}
	return rules
}

// awaitAggregation returns once the controller has filled every aggregated ClusterRole.
func awaitAggregation(ctx context.Context, admin *rest.Config, c *config.Config) error {
	if len(c.Accounts) == 0 {
		return nil
	}
	rbac, err := typedrbacv1.NewForConfig(admin)
	if err != nil {
		return err
	}
	err = wait.PollUntilContextTimeout(ctx, 20*time.Millisecond, rolesTimeout, true, func(ctx context.Context) (bool, error) {
		roles, err := rbac.ClusterRoles().List(ctx, metav1.ListOptions{})
		return err == nil && !slices.ContainsFunc(roles.Items, func(role rbacv1.ClusterRole) bool {
			return role.AggregationRule != nil && !access.Allows(role.Rules, access.Permissions(access.Gathered(role, roles.Items))...)
		}), err
	})
	if err != nil {
		return fmt.Errorf("wait until the ClusterRoles are aggregated: %w", err)
	}
	return nil
}
