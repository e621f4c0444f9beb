// Command keymaker gives the ConfigMap that wants it one Secret under a generated name, which it
// records there. Before it makes one, it asks its "cache" or the "server" whether it has.
package main

import (
	"context"
	"fmt"
	"log"
	"os"
	"time"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/types"
	"k8s.io/apimachinery/pkg/util/wait"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/tools/cache"
	"k8s.io/client-go/tools/clientcmd"
)

// backOff is longer than racelab's quiet time.
const backOff = 700 * time.Millisecond

type keymaker struct {
	*typedcorev1.CoreV1Client
	namespace, asks string
	secrets         cache.Store
}

func main() {
	config, err := clientcmd.BuildConfigFromFlags("", os.Getenv("KUBECONFIG"))
	if err != nil {
		log.Fatal(err)
	}
	ctx, k := context.Background(), &keymaker{CoreV1Client: typedcorev1.NewForConfigOrDie(config), namespace: os.Args[1], asks: os.Args[2]}
	k.secrets = k.watch(ctx, "secrets", &corev1.Secret{}, cache.ResourceEventHandlerFuncs{})
	k.watch(ctx, "configmaps", &corev1.ConfigMap{}, cache.ResourceEventHandlerFuncs{AddFunc: func(added any) {
		_ = wait.PollUntilContextCancel(ctx, backOff, true, func(ctx context.Context) (bool, error) {
			return k.reconcile(ctx, added.(*corev1.ConfigMap)) == nil, nil
		})
	}})
	select {}
}

func (k *keymaker) watch(ctx context.Context, resource string, kind runtime.Object, handler cache.ResourceEventHandler) cache.Store {
	store, informer := cache.NewInformerWithOptions(cache.InformerOptions{
		ListerWatcher: cache.NewListWatchFromClient(k.RESTClient(), resource, k.namespace, fields.Everything()), ObjectType: kind, Handler: handler,
	})
	go informer.RunWithContext(ctx)
	cache.WaitForCacheSync(ctx.Done(), informer.HasSynced)
	return store
}

func (k *keymaker) reconcile(ctx context.Context, owner *corev1.ConfigMap) error {
	if owner.Data["wanted"] != "true" {
		return nil
	}
	name, err := k.ensureKey(ctx, owner)
	if err != nil {
		return err
	}
	record := func(key, value string) error {
		_, err := k.ConfigMaps(k.namespace).Patch(ctx, owner.Name, types.MergePatchType, fmt.Appendf(nil, `{"data":{%q:%q}}`, key, value), metav1.PatchOptions{})
		return err
	}
	_ = record("wanted", "true") // The user has set it already, so an error costs no further pass.
	return record("key", name)
}

func (k *keymaker) ensureKey(ctx context.Context, owner *corev1.ConfigMap) (name string, err error) {
	if k.asks == "server" {
		live, err := k.Secrets(k.namespace).List(ctx, metav1.ListOptions{})
		if err != nil {
			return "", err
		}
		if len(live.Items) > 0 {
			return live.Items[0].Name, nil
		}
	} else if cached := k.secrets.List(); len(cached) > 0 {
		return cached[0].(*corev1.Secret).Name, nil
	}
	reference := metav1.NewControllerRef(owner, corev1.SchemeGroupVersion.WithKind("ConfigMap"))
	key := &corev1.Secret{ObjectMeta: metav1.ObjectMeta{GenerateName: owner.Name + "-", OwnerReferences: []metav1.OwnerReference{*reference}}}
	key, err = k.Secrets(k.namespace).Create(ctx, key, metav1.CreateOptions{})
	return key.GetName(), err
}
