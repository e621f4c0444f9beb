package main

import (
	"context"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
	"time"

	"github.com/jackc/pgx/v5"
	clientv3 "go.etcd.io/etcd/client/v3"
	"go.uber.org/zap"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	typedcorev1 "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
)

const warmUpWrites, timedWrites = 200, 2000

var payload = strings.Repeat("x", 256)

// write stores the payload under a new name.
type write func(name string) error

// ways are the same write through a link alone, and through a link and the gate.
type ways struct{ link, gate write }

// gateLatency returns, for the worst of the three gates, the median time of a
// write through link and gate over that through a link alone.
//
// One client writes 256 bytes at a time (an etcd put, a ConfigMap create, a
// prepared INSERT) to servers that run as processes. It alternates between the
// two ways, 2,000 times each after 200 to warm up. The history goes to a file,
// and the store's observer sees the writes of both ways.
func (s *session) gateLatency(ctx context.Context) (worst float64, err error) {
	for _, gate := range []struct {
		store string
		open  func(context.Context, *racelab.Lab) (ways, error)
	}{{history.Etcd, etcdWays}, {history.Kubernetes, kubernetesWays}, {history.Postgres, postgresWays}} {
		link, gated, err := timeWays(ctx, gate.open)
		if err != nil {
			return 0, fmt.Errorf("%s: %w", gate.store, err)
		}
		s.note(gate.store+"_link_microseconds", link*1e6)
		s.note(gate.store+"_gate_microseconds", gated*1e6)
		worst = max(worst, gated/link)
	}
	return worst, nil
}

func timeWays(ctx context.Context, open func(context.Context, *racelab.Lab) (ways, error)) (link, gate float64, err error) {
	lab, err := racelab.Start(ctx, racelab.Options{Runtime: "process", Progress: os.Stdout})
	if err != nil {
		return 0, 0, err
	}
	defer func() { err = errors.Join(err, lab.Close(ctx)) }()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	w, err := open(ctx, lab)
	if err != nil {
		return 0, 0, err
	}
	var samples [2][]float64
	for i := range warmUpWrites + timedWrites {
		for way, write := range []write{w.link, w.gate} {
			name, began := fmt.Sprintf("item-%d-%d", way, i), time.Now()
			if err := write(name); err != nil {
				return 0, 0, err
			}
			samples[way] = append(samples[way], time.Since(began).Seconds())
		}
	}
	if recorded := commits(lab); recorded != len(samples[1]) {
		return 0, 0, fmt.Errorf("the gate recorded %d of %d writes", recorded, len(samples[1]))
	}
	return median(samples[0][warmUpWrites:]), median(samples[1][warmUpWrites:]), nil
}

func commits(lab *racelab.Lab) (n int) {
	lab.Recorder.View(func(h *history.History) {
		for op := range h.Operations() {
			if op.Result.Committed {
				n++
			}
		}
	})
	return n
}

// linked returns the URL with a link in front of its host.
func linked(ctx context.Context, lab *racelab.Lab, address string) (string, error) {
	parsed, err := url.Parse(address)
	if err != nil {
		return "", err
	}
	link, err := lab.Link(ctx, "ungated", "server", parsed.Host)
	parsed.Host = link.Local
	return parsed.String(), err
}

func etcdWays(ctx context.Context, lab *racelab.Lab) (ways, error) {
	cluster, err := lab.Etcd(ctx, fixtures.EtcdOptions{})
	if err != nil {
		return ways{}, err
	}
	member := cluster.Members()[0]
	link, linkErr := linked(ctx, lab, "http://"+member.Admin().Endpoints()[0])
	gate, err := member.Endpoint(ctx, "writer")
	err = errors.Join(err, linkErr)
	through := func(endpoint string) write {
		client, dialErr := clientv3.New(clientv3.Config{Endpoints: []string{endpoint}, Context: ctx, Logger: zap.NewNop()})
		if err = errors.Join(err, dialErr); dialErr == nil {
			context.AfterFunc(ctx, func() { _ = client.Close() })
		}
		return func(name string) error {
			_, err := client.Put(ctx, name, payload)
			return err
		}
	}
	w := ways{through(link), through(gate.Local)}
	return w, err
}

func kubernetesWays(ctx context.Context, lab *racelab.Lab) (ways, error) {
	cluster, err := lab.Kubernetes(ctx, fixtures.KubernetesOptions{})
	if err != nil {
		return ways{}, err
	}
	link := cluster.Admin()
	if link.Host, err = linked(ctx, lab, link.Host); err != nil {
		return ways{}, err
	}
	gate, err := cluster.Config(ctx, "writer")
	err = errors.Join(err, cluster.Observe(ctx, corev1.SchemeGroupVersion.WithKind("ConfigMap")))
	through := func(config *rest.Config) write {
		client, configErr := typedcorev1.NewForConfig(config)
		err = errors.Join(err, configErr)
		return func(name string) error {
			object := &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: name}, Data: map[string]string{"value": payload}}
			_, err := client.ConfigMaps(cluster.Namespace).Create(ctx, object, metav1.CreateOptions{})
			return err
		}
	}
	w := ways{through(link), through(gate)}
	return w, err
}

func postgresWays(ctx context.Context, lab *racelab.Lab) (ways, error) {
	database, err := lab.Postgres(ctx)
	if err != nil {
		return ways{}, err
	}
	link, linkErr := linked(ctx, lab, database.AdminURL())
	gate, err := database.LocalURL(ctx, "writer")
	err = errors.Join(err, linkErr, database.Exec(ctx, "CREATE TABLE items (name text PRIMARY KEY, body text)"))
	through := func(address string) write {
		conn, connectErr := pgx.Connect(ctx, address)
		if err = errors.Join(err, connectErr); connectErr == nil {
			context.AfterFunc(ctx, func() { _ = conn.PgConn().Conn().Close() })
		}
		return func(name string) error {
			_, err := conn.Exec(ctx, "INSERT INTO items VALUES ($1, $2)", name, payload)
			return err
		}
	}
	w := ways{through(link), through(gate)}
	return w, err
}
