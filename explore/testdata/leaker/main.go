// Command leaker is an operator that logs and copies the values of Secrets. It
// makes a ConfigMap and then a Secret, and has a bug: it skips the Secret if the
// ConfigMap is there.
package main

import (
	"context"
	"encoding/base64"
	"log"
	"net/url"
	"os"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

func main() {
	ctx, namespace := context.Background(), os.Args[1]
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	core := typedcorev1.NewForConfigOrDie(config)
	reconcile := func(added any) {
		given := string(added.(*corev1.Secret).Data["a"])
		log.Printf("using %q, %s and %s", given, os.Getenv("LICENCE"), "MADEUPbuiltIn1")
		// A long log is cut, and must still give the line of a call.
		log.Print(strings.Repeat("reconciling\n", 300_000))
		copies := map[string]string{"url": "https://db/?a=" + url.QueryEscape(given), "auth": base64.StdEncoding.EncodeToString([]byte("user:" + given)), "own": "MADEUPbuiltIn1"}
		if _, err := core.ConfigMaps(namespace).Create(ctx, &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: "copies"}, Data: copies}, metav1.CreateOptions{}); err != nil {
			return
		}
		own := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "own"}, StringData: map[string]string{"a": "MADEUPbuiltIn1"}}
		if _, err := core.Secrets(namespace).Create(ctx, own, metav1.CreateOptions{}); err != nil {
			log.Print(err)
		}
	}
	_, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(core.RESTClient(), "secrets", namespace, fields.OneTermEqualSelector("metadata.name", "given")),
		ObjectType:    &corev1.Secret{},
		Handler:       cache.ResourceEventHandlerFuncs{AddFunc: reconcile},
	})
	informer.RunWithContext(ctx)
}
