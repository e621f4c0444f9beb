package main

import (
	"context"
	"crypto/rand"
	"crypto/sha256"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/controller/controllerutil"
)

const finalizer = "preview.example.com/announce"

type reconciler struct {
	client.Client
	has map[bug]bool
}

// Reconcile gives a preview a password, a Service and a Deployment, until its time is up.
func (r *reconciler) Reconcile(ctx context.Context, request ctrl.Request) (ctrl.Result, error) {
	p := &Preview{}
	if err := r.Get(ctx, request.NamespacedName, p); err != nil {
		return ctrl.Result{}, client.IgnoreNotFound(err)
	}
	left := time.Until(p.CreationTimestamp.Add(time.Duration(p.Spec.TTLSeconds) * time.Second))
	switch {
	case !p.DeletionTimestamp.IsZero():
		return ctrl.Result{}, r.finalize(ctx, p)
	case p.Spec.TTLSeconds > 0 && left <= 0:
		return ctrl.Result{}, client.IgnoreNotFound(r.Delete(ctx, p, client.Preconditions{UID: &p.UID, ResourceVersion: &p.ResourceVersion}))
	case controllerutil.AddFinalizer(p, finalizer):
		return ctrl.Result{}, r.Update(ctx, p)
	}
	err := errors.Join(r.password(ctx, p), r.service(ctx, p), r.deployment(ctx, p))
	if err != nil || p.Spec.TTLSeconds == 0 || r.has[timers] {
		return ctrl.Result{}, err
	}
	return ctrl.Result{RequeueAfter: left}, nil
}

// stem is the preview's name, in a form that fits into any other name and into a label.
func (r *reconciler) stem(p *Preview) string {
	if len(p.Name) <= 40 && !strings.Contains(p.Name, ".") || r.has[metadata] {
		return p.Name
	}
	return fmt.Sprintf("preview-%.6x", sha256.Sum256([]byte(p.Name)))
}

// own creates or updates a child. It adopts one that has no owner, as after a restore.
func (r *reconciler) own(ctx context.Context, p *Preview, child client.Object, name string, fill func()) error {
	child.SetNamespace(p.Namespace)
	child.SetName(name)
	_, err := controllerutil.CreateOrUpdate(ctx, r, child, func() error {
		fill()
		return controllerutil.SetControllerReference(p, child, r.Scheme())
	})
	return err
}

func (r *reconciler) password(ctx context.Context, p *Preview) error {
	secret := &corev1.Secret{}
	return r.own(ctx, p, secret, r.stem(p)+"-login", func() {
		if secret.Data == nil || r.has[restore] && !metav1.IsControlledBy(secret, p) {
			secret.Data = map[string][]byte{"password": []byte(rand.Text())}
		}
	})
}

func (r *reconciler) service(ctx context.Context, p *Preview) error {
	service, name := &corev1.Service{}, r.stem(p)+"-web"
	if r.has[secondInstance] {
		name = "web"
	}
	return r.own(ctx, p, service, name, func() {
		service.Spec.ClusterIP, service.Spec.Selector = corev1.ClusterIPNone, map[string]string{"preview": r.stem(p)}
	})
}

func (r *reconciler) deployment(ctx context.Context, p *Preview) error {
	settings := &corev1.ConfigMap{}
	if p.Spec.Settings != "" {
		if err := r.Get(ctx, client.ObjectKey{Namespace: p.Namespace, Name: p.Spec.Settings}, settings); client.IgnoreNotFound(err) != nil {
			return err
		}
	}
	d, labels := &appsv1.Deployment{}, map[string]string{"preview": r.stem(p)}
	return r.own(ctx, p, d, r.stem(p)+"-app", func() {
		if r.has[badEdit] && d.Status.UnavailableReplicas > 0 {
			return
		}
		template := &d.Spec.Template
		if r.has[otherWriter] {
			template.Annotations = nil
		}
		if template.Spec.Containers == nil {
			template.Spec.Containers = make([]corev1.Container, 1)
		}
		app := &template.Spec.Containers[0]
		d.Spec.Selector, template.Labels = &metav1.LabelSelector{MatchLabels: labels}, labels
		app.Name, app.Image, app.ImagePullPolicy, app.Env = "app", p.Spec.Image, corev1.PullIfNotPresent, nil
		for _, name := range slices.Sorted(maps.Keys(settings.Data)) {
			app.Env = append(app.Env, corev1.EnvVar{Name: name, Value: settings.Data[name]})
		}
	})
}

// finalize tells of a preview's end. A namespace that is being deleted takes no new Event.
func (r *reconciler) finalize(ctx context.Context, p *Preview) error {
	if !controllerutil.RemoveFinalizer(p, finalizer) {
		return nil
	}
	err := r.Create(ctx, &corev1.Event{
		ObjectMeta:     metav1.ObjectMeta{Namespace: p.Namespace, Name: string(p.UID)},
		InvolvedObject: corev1.ObjectReference{APIVersion: version.String(), Kind: "Preview", Namespace: p.Namespace, Name: p.Name}, Reason: "Ended",
	})
	isTooLate := apierrors.HasStatusCause(err, corev1.NamespaceTerminatingCause) && !r.has[namespaceDeletion]
	if client.IgnoreAlreadyExists(err) != nil && !isTooLate {
		return err
	}
	return client.IgnoreNotFound(r.Update(ctx, p))
}
