package main

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/go-logr/logr"
	"sigs.k8s.io/controller-runtime/pkg/envtest"
	"sigs.k8s.io/controller-runtime/pkg/log"

	"github.com/racelab/racelab/internal/runtime/binaries"
)

// baseline returns B: the seconds that envtest's Start and Stop take together,
// with default settings, on racelab's own etcd and kube-apiserver binaries. It
// is the median of five rounds, after one that warms the page cache.
func (s *session) baseline(ctx context.Context) (float64, error) {
	log.SetLogger(logr.Discard())
	etcd, etcdErr := stock(ctx, "etcd")
	apiServer, apiServerErr := stock(ctx, "kube-apiserver")
	if err := errors.Join(etcdErr, apiServerErr); err != nil {
		return 0, err
	}
	var samples []float64
	for range 1 + 5 {
		environment := &envtest.Environment{
			UseExistingCluster: new(false), ControlPlaneStartTimeout: time.Minute,
			ControlPlane: envtest.ControlPlane{Etcd: &envtest.Etcd{Path: etcd}, APIServer: &envtest.APIServer{Path: apiServer}},
		}
		began := time.Now()
		_, err := environment.Start()
		if err := errors.Join(err, environment.Stop(), context.Cause(ctx)); err != nil {
			return 0, err
		}
		samples = append(samples, time.Since(began).Seconds())
	}
	s.note("baseline_seconds", median(samples[1:]))
	return median(samples[1:]), nil
}

func stock(ctx context.Context, name string) (string, error) {
	pin, err := binaries.Find(name, "")
	if err != nil {
		return "", err
	}
	cache, err := binaries.OpenCache(os.Stdout)
	if err != nil {
		return "", err
	}
	return cache.Build(ctx, pin, binaries.Native())
}
