package kubernetes

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"strings"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/apis/meta/v1/unstructured"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/types"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/plan"
	"github.com/racelab/racelab/internal/input/manifests"
	"github.com/racelab/racelab/internal/store/model"
)

// locate finds a step's object, if the run may write it.
func (s *Session) locate(ctx context.Context, as client, target plan.Target, variables config.Variables) (located, error) {
	target.Namespace = variables.Expand(target.Namespace)
	target.Name = variables.Expand(target.Name)
	place, err := as.locate(target, s.Namespace)
	switch {
	case err != nil || place.namespace == s.Namespace:
		return place, err
	case !s.exclusive:
		return place, ErrNotAlone
	case s.plane == nil && place.namespace != "": // No observer would see what follows there.
		return place, fmt.Errorf("in an existing cluster, steps stay in the run's namespace; remove \"namespace: %s\"", place.namespace)
	}
	return place, s.admin.ensureNamespace(ctx, place.namespace)
}

func (s *Session) apply(ctx context.Context, as client, o manifests.Object, variables config.Variables) error {
	expanded, _ := variables.ExpandJSON(o.Object).(map[string]any)
	o.Unstructured = &unstructured.Unstructured{Object: expanded}
	place, err := s.locate(ctx, as, plan.TargetOf(o), variables)
	if err != nil {
		return err
	}
	_, err = place.put(ctx, o)
	return err
}

// Take takes an apply, patch, delete or finish step of the user's.
func (s *Session) Take(ctx context.Context, step plan.Step, variables config.Variables) error {
	for _, o := range step.Apply {
		err := s.apply(ctx, s.user, o, variables)
		if err == nil && o.GetAnnotations()[model.InjectsAnnotation] != "" {
			err = s.awaitInjection(ctx)
		}
		if err != nil {
			return err
		}
	}
	switch {
	case step.Patch != nil:
		return s.patch(ctx, *step.Patch, variables)
	case step.Delete != nil:
		place, err := s.locate(ctx, s.user, *step.Delete, variables)
		if err != nil {
			return err
		}
		policy := metav1.DeletePropagationBackground
		if step.Foreground {
			policy = metav1.DeletePropagationForeground
		}
		return place.Delete(ctx, variables.Expand(step.Delete.Name), metav1.DeleteOptions{PropagationPolicy: &policy})
	case step.Finish != nil && s.pods == nil:
		return errors.New("this cluster has nodes, so its pods are real and cannot be told to finish")
	case step.Finish != nil:
		selectors := metav1.ListOptions{LabelSelector: step.Finish.Selector}
		if step.Finish.Name != "" {
			selectors.FieldSelector = fields.OneTermEqualSelector("metadata.name", step.Finish.Name).String()
		}
		return s.pods.Finish(ctx, selectors, corev1.PodPhase(step.Finish.Phase))
	}
	return nil
}

func (s *Session) patch(ctx context.Context, patch plan.Patch, variables config.Variables) error {
	place, err := s.locate(ctx, s.user, patch.Target, variables)
	if err != nil {
		return err
	}
	kind, body := types.MergePatchType, patch.Merge
	if body == nil {
		kind, body = types.JSONPatchType, patch.JSON
	}
	options := metav1.PatchOptions{FieldManager: "racelab", FieldValidation: metav1.FieldValidationStrict}
	_, err = place.Patch(ctx, variables.Expand(patch.Name), kind, history.ValueOf(variables.ExpandJSON(body.Value)), options, strings.Fields(patch.Subresource)...)
	return err
}

// WouldChange reports whether a merge patch is valid, and alters its object once defaults and webhooks have had their
// say. It stores nothing, and passes no gate. A webhook that fails is no answer, so a run has to show what happens.
func (s *Session) WouldChange(ctx context.Context, patch plan.Patch, variables config.Variables) bool {
	place, err := s.locate(ctx, s.admin, patch.Target, variables)
	if err != nil {
		return false
	}
	try := func(body history.Value) (map[string]any, error) {
		options := metav1.PatchOptions{DryRun: []string{metav1.DryRunAll}, FieldManager: "racelab", FieldValidation: metav1.FieldValidationStrict}
		o, err := place.Patch(ctx, variables.Expand(patch.Name), types.MergePatchType, body, options)
		if err != nil {
			return nil, err
		}
		delete(o.Object, "metadata")
		delete(o.Object, "status")
		return o.Object, nil
	}
	edited, err := try(history.ValueOf(variables.ExpandJSON(patch.Merge.Value)))
	if err != nil {
		return apierrors.IsInternalError(err) || strings.Contains(err.Error(), "panic")
	}
	unedited, _ := try(history.Value("{}")) // If that fails, the edit differs from it.
	// The state is compared with that of the same spec applied fresh, which a webhook may judge more strictly.
	isValidFresh := func(fields map[string]any) bool {
		fresh := &unstructured.Unstructured{Object: maps.Clone(fields)}
		fresh.SetName(variables.Expand(patch.Name))
		_, err := place.Create(ctx, fresh, metav1.CreateOptions{DryRun: []string{metav1.DryRunAll}})
		return err == nil || apierrors.IsAlreadyExists(err)
	}
	return !reflect.DeepEqual(edited, unedited) && (isValidFresh(edited) || !isValidFresh(unedited))
}

// Resource returns the name that a history gives the target's kind.
func (s *Session) Resource(target plan.Target) (string, error) {
	place, err := s.admin.locate(target, s.Namespace)
	resource, _, _ := splitKey(place.key)
	return resource, err
}
