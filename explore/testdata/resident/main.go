// Command resident is an operator that runs only in a pod. It elects a leader in its own
// namespace, listens on fixed ports, and marks the Secret "in" by a webhook. Beside
// that, it writes the ConfigMap "out" with what it has found in its pod.
package main

import (
	"context"
	"crypto/rand"
	"flag"
	"fmt"
	"log"
	"net/http"
	"os"
	"sync/atomic"
	"time"

	coordinationv1 "k8s.io/api/coordination/v1"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcoordinationv1 "k8s.io/client-go/kubernetes/typed/coordination/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
)

var (
	greeting = flag.String("greeting", "", "goes into the output")
	ownCA    = flag.Bool("own-ca", false, "make the webhook's certificate, and register its CA")
	prepare  = flag.Bool("prepare", false, "be the init container")
	warmUp   = flag.Duration("warm-up", 0, "how long it is silent before it is ready")
)

var ready atomic.Bool

func serveProbe(out http.ResponseWriter, _ *http.Request) {
	if !ready.Load() {
		out.WriteHeader(http.StatusServiceUnavailable)
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func main() {
	flag.Parse()
	ctx, config := context.Background(), must(rest.InClusterConfig())
	config.ContentType = runtime.ContentTypeProtobuf
	client := typedcorev1.NewForConfigOrDie(config)
	home := read("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	if *prepare {
		own := must(client.Pods(home).Get(ctx, os.Getenv("POD_NAME"), metav1.GetOptions{}))
		must(0, os.WriteFile("/work/app", []byte(own.Labels["app"]), 0o600))
		return
	}
	go func() { log.Fatal(http.ListenAndServe(":8080", http.HandlerFunc(serveProbe))) }()
	if *ownCA {
		registerOwnCA(ctx, config, home)
	}
	go serveWebhook()
	awaitLease(ctx, typedcoordinationv1.NewForConfigOrDie(config).Leases(home), home)
	time.Sleep(*warmUp)
	ready.Store(true)
	lead(ctx, client, home)
}

// awaitLease returns once it holds the Lease, which never runs out.
func awaitLease(ctx context.Context, leases typedcoordinationv1.LeaseInterface, home string) {
	held := coordinationv1.LeaseSpec{HolderIdentity: new(rand.Text()), LeaseDurationSeconds: new(int32(3600))}
	_ = wait.PollUntilContextCancel(ctx, time.Second, true, func(ctx context.Context) (bool, error) {
		lease, err := leases.Get(ctx, "resident", metav1.GetOptions{})
		switch {
		case apierrors.IsNotFound(err):
			lease, err = leases.Create(ctx, &coordinationv1.Lease{ObjectMeta: metav1.ObjectMeta{Namespace: home, Name: "resident"}, Spec: held}, metav1.CreateOptions{})
		case err == nil && *lease.Spec.HolderIdentity == "":
			lease.Spec = held
			lease, err = leases.Update(ctx, lease, metav1.UpdateOptions{})
		}
		return err == nil && lease.Namespace == home && *lease.Spec.HolderIdentity == *held.HolderIdentity, nil
	})
}

func lead(ctx context.Context, client typedcorev1.CoreV1Interface, home string) {
	reconcile := func(added any) {
		in := added.(*corev1.Secret)
		out := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "out"}, Data: map[string]string{
			"greeting": *greeting, "apart": fmt.Sprint(home != in.Namespace), "mark": in.Labels["mark"],
			"colour": read("/etc/resident/colour"), "single": read("/resident.conf"), "team": read("/etc/resident/about/team"),
			"app":        read("/tmp/app"),
			"isReadOnly": fmt.Sprint(os.WriteFile("/etc/resident/new", nil, 0o600) != nil),
			"hasScratch": fmt.Sprint(os.WriteFile("/tmp/scratch", nil, 0o600) == nil),
		}}
		_ = wait.PollUntilContextCancel(ctx, 50*time.Millisecond, true, func(ctx context.Context) (bool, error) {
			_, err := client.ConfigMaps(in.Namespace).Create(ctx, out, metav1.CreateOptions{})
			return err == nil || apierrors.IsAlreadyExists(err), nil
		})
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.RESTClient(), "secrets", metav1.NamespaceAll, fields.OneTermEqualSelector("metadata.name", "in")),
		ObjectType:    &corev1.Secret{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: reconcile},
	})
	informer.RunWithContext(ctx)
}
