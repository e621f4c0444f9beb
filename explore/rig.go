package explore

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/racelab/racelab"
	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/store/kubernetes"
)

// rig is the stores and the operator of one run.
type rig struct {
	*racelab.Lab
	config *config.Config

	// Each store is nil unless the config needs it.
	visit    *kubernetes.Visit
	postgres *fixtures.Postgres
	etcd     *fixtures.Member

	replicas []*replica
	// user holds the variables as a step sees them.
	user config.Variables
	// symbols maps the run's addresses and passwords to names that all runs share.
	symbols map[string]string
}

// replica is one copy of the operator.
type replica struct {
	*fixtures.Server
	variables config.Variables
	// held tells that a fault keeps it down or paused.
	held atomic.Bool
}

// setUp readies all but the operator's start. Call tearDown even if it fails.
func (r *rig) setUp(ctx context.Context, clusters *kubernetes.Pool, exclusive bool) (err error) {
	r.symbols = map[string]string{}
	if r.config.Cluster != nil {
		if r.visit, err = clusters.Visit(ctx, r.Site, exclusive); err != nil {
			return err
		}
	}
	if err := errors.Join(r.setUpPostgres(ctx), r.setUpEtcd(ctx)); err != nil {
		return err
	}
	if r.user, err = r.connect(ctx, kubernetes.User, true); err != nil {
		return err
	}
	for i := range r.config.Operator.Replicas {
		name := operatorName
		if r.config.Operator.Replicas > 1 {
			name = fmt.Sprint(operatorName, "-", i+1)
		}
		if err := r.addReplica(ctx, name); err != nil {
			return err
		}
	}
	if r.visit == nil {
		return nil
	}
	if r.visit.Webhooks != nil {
		defer r.visit.Webhooks.Route(r.dialWebhooks)
	}
	return r.visit.Install(ctx, r.replicas[0].variables)
}

func (r *rig) setUpPostgres(ctx context.Context) (err error) {
	if r.config.Postgres == nil {
		return nil
	}
	if r.postgres, err = r.Postgres(ctx); err != nil {
		return err
	}
	for _, script := range r.config.Postgres.Init {
		if err := r.postgres.RunScript(ctx, script.Path, script.SQL); err != nil {
			return err
		}
	}
	return nil
}

func (r *rig) setUpEtcd(ctx context.Context) error {
	if r.config.Etcd == nil {
		return nil
	}
	etcd, err := r.Etcd(ctx, fixtures.EtcdOptions{})
	if err == nil {
		r.etcd = etcd.Members()[0]
	}
	return err
}

// skew moves the sequences and etcd's revision on by an amount of this run's own.
// A fault may burn some of either, so values taken from them must count as varying.
func (r *rig) skew(ctx context.Context, run int) error {
	if r.postgres != nil && run > 0 {
		err := r.postgres.Exec(ctx, fmt.Sprintf(`SELECT setval(format('%%I.%%I', schemaname, sequencename), coalesce(last_value, start_value) + %d * increment_by)
			FROM pg_sequences WHERE schemaname <> 'racelab' AND max_value > 30000 AND increment_by BETWEEN 1 AND 10`, 100*run))
		if err != nil {
			return fmt.Errorf("move the sequences on: %w", err)
		}
	}
	if r.etcd == nil || run == 0 {
		return nil
	}
	client, err := r.etcd.Client(ctx, "racelab")
	for range run {
		if err == nil {
			_, err = client.Put(ctx, state.HarnessKey, "")
		}
	}
	if err == nil {
		_, err = client.Delete(ctx, state.HarnessKey)
	}
	return err
}

// connect gives a client its own link and gate to each store.
func (r *rig) connect(ctx context.Context, client string, onHost bool) (config.Variables, error) {
	variables := config.Variables{config.Replica: client}
	if r.visit != nil {
		variables[config.Namespace] = r.visit.Namespace
	}
	if r.postgres != nil {
		address := r.postgres.URL
		if onHost {
			address = r.postgres.LocalURL
		}
		text, err := address(ctx, client)
		if err != nil {
			return nil, err
		}
		parsed, err := url.Parse(text)
		if err != nil {
			return nil, err
		}
		variables[config.PostgresURL], variables[config.PostgresHost], variables[config.PostgresPort] = text, parsed.Hostname(), parsed.Port()
		variables[config.PostgresUser], variables[config.PostgresDatabase] = parsed.User.Username(), strings.TrimPrefix(parsed.Path, "/")
		variables[config.PostgresPassword], _ = parsed.User.Password()
		r.symbols[parsed.Host], r.symbols[variables[config.PostgresDatabase]] = "<postgres>", "<database>"
	}
	if r.etcd != nil {
		endpoint, err := r.etcd.Endpoint(ctx, client)
		if err != nil {
			return nil, err
		}
		if variables[config.EtcdEndpoints] = endpoint.Address; onHost {
			variables[config.EtcdEndpoints] = endpoint.Local
		}
		r.symbols[variables[config.EtcdEndpoints]] = "<etcd>"
	}
	return variables, nil
}

func (r *rig) addReplica(ctx context.Context, name string) error {
	spec := r.config.Operator
	onHost := !spec.InContainer()
	variables, err := r.connect(ctx, name, onHost)
	if err != nil {
		return err
	}
	// This is where controller-runtime looks, since TMPDIR is the operator's home.
	variables[config.CertDir] = filepath.Join(r.Home(name), "k8s-webhook-server", "serving-certs")
	variables[config.Kubeconfig] = filepath.Join(r.Home(name), "kubeconfig")
	if err := r.reservePorts(variables, onHost); err != nil {
		return err
	}
	operator, err := r.describe(name, variables)
	if err != nil {
		return err
	}
	if r.visit != nil {
		kubeconfig := r.visit.Kubeconfig
		if operator.PodNamespace = r.visit.Namespace; onHost {
			kubeconfig, operator.PodNamespace = r.visit.LocalKubeconfig, ""
		}
		if operator.Kubeconfig, err = kubeconfig(ctx, name); err != nil {
			return err
		}
	}
	added := &replica{variables: variables}
	operator.Ready = func(ctx context.Context) error { return r.accepts(ctx, added) }
	if added.Server, err = r.Install(ctx, operator); err != nil {
		return err
	}
	r.replicas = append(r.replicas, added)
	if r.config.Operator.Replicas > 1 {
		r.symbols[name] = "<replica>"
	}
	if r.config.HasWebhooks() {
		return r.visit.Webhooks.WriteCertificate(variables[config.CertDir])
	}
	return nil
}

func (r *rig) reservePorts(variables config.Variables, onHost bool) error {
	reserve := r.Reserve
	if onHost {
		reserve = r.ReserveOnHost
	}
	for _, name := range slices.DeleteFunc(config.PortVariables(), func(name string) bool { return !r.config.Operator.Uses(name) }) {
		endpoint, err := reserve()
		if err != nil {
			return err
		}
		_, variables[name], _ = net.SplitHostPort(endpoint.Address)
		r.symbols[":"+variables[name]] = ":<" + name + ">"
		if len(r.replicas) == 0 { // Steps reach the first replica.
			_, r.user[name], _ = net.SplitHostPort(endpoint.Local)
		}
	}
	return nil
}

func (r *rig) describe(name string, variables config.Variables) (fixtures.Operator, error) {
	spec := r.config.Operator
	operator := fixtures.Operator{Name: name, MayExit: true, Program: fixtures.Image(spec.Image), FixedPorts: spec.FixedPorts}
	if spec.Image == "" {
		path, err := r.config.Program(spec.Command)
		if err != nil {
			return operator, err
		}
		operator.Program = fixtures.Binary(path)
		for _, word := range spec.Command.Words[1:] {
			operator.Args = append(operator.Args, variables.Expand(word))
		}
	}
	for _, word := range spec.Args {
		operator.Args = append(operator.Args, variables.Expand(string(word)))
	}
	if !spec.InContainer() {
		// A script finds its interpreter, and its own files, as it does by hand.
		operator.OnHost, operator.WorkDir, operator.Env = true, filepath.Dir(r.config.Path), []string{"PATH=" + os.Getenv("PATH")}
	}
	for _, variable := range slices.Sorted(maps.Keys(spec.Env)) {
		operator.Env = append(operator.Env, variable+"="+variables.Expand(string(spec.Env[variable])))
	}
	return operator, nil
}

// accepts returns nil once the replica listens wherever it is called.
func (r *rig) accepts(ctx context.Context, operator *replica) error {
	ports := []config.Text{r.config.Operator.ReadyPort, ""}
	if r.config.HasWebhooks() {
		ports[1] = r.config.Operator.WebhookPort
	}
	for _, port := range slices.DeleteFunc(ports, func(port config.Text) bool { return port == "" }) {
		conn, err := operator.Dial(ctx, operator.variables.Expand(string(port)))
		if err != nil {
			return fmt.Errorf("nothing listens on %s (see operator.webhookPort and operator.readyPort): %w", port, err)
		}
		_ = conn.Close()
	}
	return nil
}

func (r *rig) dialWebhooks(ctx context.Context) (conn net.Conn, err error) {
	err = errors.New("no replica of the operator is running")
	for _, operator := range r.replicas {
		if operator.held.Load() {
			continue
		}
		if conn, err = operator.Dial(ctx, operator.variables.Expand(string(r.config.Operator.WebhookPort))); err == nil {
			break
		}
	}
	return conn, err
}

func (r *rig) names() []string {
	var names []string
	for _, operator := range r.replicas {
		names = append(names, operator.Name())
	}
	return names
}

// server returns the name of the far end of the operator's link to a store.
func (r *rig) server(store string) string {
	if store == history.Etcd && r.etcd != nil {
		return r.etcd.Name()
	}
	return map[string]string{history.Kubernetes: "apiserver", history.Postgres: "postgres"}[store]
}

func (r *rig) tearDown(ctx context.Context) error {
	err := r.Close(ctx)
	if r.visit != nil {
		err = errors.Join(err, r.visit.Leave(ctx))
	}
	return err
}
