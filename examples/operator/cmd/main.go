// Command manager is the example operator. It knows nothing of racelab.
package main

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"os"
	"time"

	"github.com/jackc/pgx/v5/pgxpool"
	"k8s.io/client-go/kubernetes/scheme"
	ctrl "sigs.k8s.io/controller-runtime"
	"sigs.k8s.io/controller-runtime/pkg/healthz"
	"sigs.k8s.io/controller-runtime/pkg/log/zap"
	metrics "sigs.k8s.io/controller-runtime/pkg/metrics/server"
	webhookserver "sigs.k8s.io/controller-runtime/pkg/webhook"

	v1 "github.com/racelab/racelab/examples/operator/api/v1"
	"github.com/racelab/racelab/examples/operator/api/v1alpha1"
	"github.com/racelab/racelab/examples/operator/internal/cloud"
	"github.com/racelab/racelab/examples/operator/internal/controller"
	"github.com/racelab/racelab/examples/operator/internal/webhook"
)

// builtInBug is set by `make build BUG=...`. The variable BUG overrides it.
var builtInBug string

func main() {
	options := ctrl.Options{LeaderElectionID: "cache-operator.demo.example.com"}
	var hooks webhookserver.Options
	flag.StringVar(&options.HealthProbeBindAddress, "health-probe-bind-address", ":8081", "address of the probes, or 0")
	flag.BoolVar(&options.LeaderElection, "leader-elect", false, "let only one replica act")
	flag.StringVar(&options.LeaderElectionNamespace, "leader-election-namespace", "", "namespace of the lease; the pod's by default")
	flag.StringVar(&hooks.CertDir, "webhook-cert-path", "", "folder of the webhooks' certificate")
	flag.IntVar(&hooks.Port, "webhook-port", 9443, "port of the webhooks")
	metricsAddress := flag.String("metrics-bind-address", "0", "address of the metrics, or 0")
	lease := flag.Duration("lease-duration", 15*time.Second, "how long a standby waits for a silent leader")
	firstRelease := flag.Bool("first-release", false, "act as the first release did, to try an upgrade from it")
	flag.Parse()

	options.LeaseDuration, options.RenewDeadline, options.RetryPeriod = lease, new(*lease*2/3), new(*lease*2/15)
	options.Metrics = metrics.Options{BindAddress: *metricsAddress}
	options.WebhookServer = webhookserver.NewServer(hooks)
	ctrl.SetLogger(zap.New())
	if err := run(options, controller.Bug(cmp.Or(os.Getenv("BUG"), builtInBug)), *firstRelease); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(options ctrl.Options, bug controller.Bug, firstRelease bool) error {
	if err := errors.Join(bug.Validate(), v1.AddToScheme(scheme.Scheme), v1alpha1.AddToScheme(scheme.Scheme)); err != nil {
		return err
	}
	mgr, err := ctrl.NewManager(ctrl.GetConfigOrDie(), options)
	if err != nil {
		return err
	}
	ctx := ctrl.SetupSignalHandler()
	caches := &controller.CacheReconciler{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Bug: bug, FirstRelease: firstRelease}
	if url := os.Getenv("CLOUD_URL"); url != "" {
		caches.Cloud = &cloud.Client{URL: url, Token: os.Getenv("CLOUD_TOKEN")}
	}
	if err := caches.SetupWithManager(ctx, mgr); err != nil {
		return err
	}
	if url := os.Getenv("DATABASE_URL"); url != "" {
		database, err := pgxpool.New(ctx, url)
		if err != nil {
			return err
		}
		defer database.Close()
		tenants := &controller.TenantReconciler{Client: mgr.GetClient(), Live: mgr.GetAPIReader(), Database: database, Bug: bug}
		if err := tenants.SetupWithManager(mgr); err != nil {
			return err
		}
	}
	if os.Getenv("ENABLE_WEBHOOKS") != "false" {
		if err := webhook.Setup(mgr); err != nil {
			return err
		}
	}
	if err := errors.Join(mgr.AddHealthzCheck("healthz", healthz.Ping), mgr.AddReadyzCheck("readyz", healthz.Ping)); err != nil {
		return err
	}
	return mgr.Start(ctx)
}
