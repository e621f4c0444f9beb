// Command manager runs the operator. ETCD_IMAGE names the members' image, and BUG switches on a seeded bug.
package main

import (
	"errors"
	"log"
	"os"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/runtime"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/client"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	"sigs.k8s.io/controller-runtime/pkg/metrics/server"

	v1 "github.com/racelab/racelab/examples/etcd/api/v1"
	"github.com/racelab/racelab/examples/etcd/internal/controller"
)

func main() {
	if err := run(); err != nil {
		log.Fatal(err)
	}
}

func run() error {
	ctrl.SetLogger(zap.New())
	scheme, bug := runtime.NewScheme(), controller.Bug(os.Getenv("BUG"))
	if err := errors.Join(corev1.AddToScheme(scheme), v1.AddToScheme(scheme), bug.Validate()); err != nil {
		return err
	}
	manager, err := ctrl.NewManager(ctrl.GetConfigOrDie(), ctrl.Options{Scheme: scheme, Metrics: server.Options{BindAddress: "0"}})
	if err != nil {
		return err
	}
	// A member is never removed or restarted on the word of a cache.
	direct, err := client.New(manager.GetConfig(), client.Options{Scheme: scheme, HTTPClient: manager.GetHTTPClient(), Mapper: manager.GetRESTMapper()})
	if err != nil {
		return err
	}
	err = ctrl.NewControllerManagedBy(manager).For(&v1.EtcdCluster{}).Owns(&corev1.Pod{}).Owns(&corev1.PersistentVolumeClaim{}).
		Complete(&controller.Reconciler{Client: direct, Image: os.Getenv("ETCD_IMAGE"), Bug: bug})
	if err != nil {
		return err
	}
	return manager.Start(ctrl.SetupSignalHandler())
}
