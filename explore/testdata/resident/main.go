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
	"net"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/wait"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/leaderelection"
	"k8s.io/client-go/tools/leaderelection/resourcelock"
)

var (
	greeting = flag.String("greeting", "", "goes into the output")
	ownCA    = flag.Bool("own-ca", false, "make the webhook's certificate, and register its CA")
	prepare  = flag.Bool("prepare", false, "be the init container")
	hang     = flag.Bool("hang", false, "never get ready")
)

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func read(path string) string { return string(must(os.ReadFile(path))) }

func main() {
	flag.Parse()
	ctx, client := context.Background(), kubernetes.NewForConfigOrDie(must(rest.InClusterConfig()))
	home := read("/var/run/secrets/kubernetes.io/serviceaccount/namespace")
	if *prepare {
		own := must(client.CoreV1().Pods(home).Get(ctx, os.Getenv("POD_NAME"), metav1.GetOptions{}))
		must(0, os.WriteFile("/work/app", []byte(own.Labels["app"]), 0o600))
		return
	}
	defer must(net.Listen("tcp", ":8080")).Close()
	if *hang {
		log.Print("waiting for a licence server")
		time.Sleep(time.Hour)
	}
	if *ownCA {
		registerOwnCA(ctx, client, home)
	}
	go serveWebhook()
	leaderelection.RunOrDie(ctx, leaderelection.LeaderElectionConfig{
		Lock: &resourcelock.LeaseLock{
			LeaseMeta: metav1.ObjectMeta{Namespace: home, Name: "resident"}, Client: client.CoordinationV1(),
			LockConfig: resourcelock.ResourceLockConfig{Identity: rand.Text()},
		},
		LeaseDuration: 5 * time.Minute, RenewDeadline: time.Minute, RetryPeriod: 2 * time.Second,
		Callbacks: leaderelection.LeaderCallbacks{
			OnStartedLeading: func(ctx context.Context) { lead(ctx, client, home) },
			OnStoppedLeading: func() { log.Fatal("lost the Lease") },
		},
	})
}

func lead(ctx context.Context, client kubernetes.Interface, home string) {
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
			_, err := client.CoreV1().ConfigMaps(in.Namespace).Create(ctx, out, metav1.CreateOptions{})
			return err == nil || apierrors.IsAlreadyExists(err), nil
		})
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(client.CoreV1().RESTClient(), "secrets", metav1.NamespaceAll, fields.OneTermEqualSelector("metadata.name", "in")),
		ObjectType:    &corev1.Secret{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: reconcile},
	})
	informer.RunWithContext(ctx)
}
