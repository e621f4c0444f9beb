// Command preview is an operator that runs a web app for a while. It is correct unless BUG names some of its bugs.
package main

import (
	"context"
	"log"
	"os"

	appsv1 "k8s.io/api/apps/v1"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/handler"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctrl.SetLogger(zap.New())
	has, err := parseBugs(os.Getenv("BUG"))
	if err != nil {
		return err
	}
	scheme.Scheme.AddKnownTypes(version, &Preview{}, &PreviewList{})
	metav1.AddToGroupVersion(scheme.Scheme, version)
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	direct, err := client.New(manager.GetConfig(), client.Options{HTTPClient: manager.GetHTTPClient(), Mapper: manager.GetRESTMapper()})
	if err != nil {
		return err
	}
	builder := ctrl.NewControllerManagedBy(manager).For(&Preview{}).Owns(&appsv1.Deployment{}).Owns(&corev1.Service{}).Owns(&corev1.Secret{})
	if !has[referent] {
		builder = builder.Watches(&corev1.ConfigMap{}, handler.EnqueueRequestsFromMapFunc(usersOf(manager.GetClient())))
	}
	if err := builder.Complete(&reconciler{direct, has}); err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}

// usersOf finds the previews that name a ConfigMap as their settings.
func usersOf(cache client.Reader) handler.MapFunc {
	return func(ctx context.Context, settings client.Object) (requests []ctrl.Request) {
		var previews PreviewList
		_ = cache.List(ctx, &previews, client.InNamespace(settings.GetNamespace())) // It fails only while the manager stops.
		for _, p := range previews.Items {
			if p.Spec.Settings == settings.GetName() {
				requests = append(requests, ctrl.Request{NamespacedName: client.ObjectKeyFromObject(&p)})
			}
		}
		return requests
	}
}
