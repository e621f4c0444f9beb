package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync/atomic"
	"time"

	"github.com/racelab/racelab/fixtures"
	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/check"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/reach"
	"github.com/racelab/racelab/internal/explore/settle"
	"github.com/racelab/racelab/internal/explore/state"
	"github.com/racelab/racelab/internal/explore/traffic"
	"github.com/racelab/racelab/internal/store"
	"github.com/racelab/racelab/internal/store/kubernetes"
	"github.com/racelab/racelab/internal/wire/kubewire"
)

// Replica is one copy of an actor.
type Replica struct {
	*fixtures.Server
	// KeptDown tells that a fault keeps it down or paused, so that it is not restarted, and gets no webhook call.
	KeptDown atomic.Bool

	actor     config.Actor
	variables config.Variables
	// ports are those on which it must listen.
	ports []string
	// pod is nil unless it runs as in one.
	pod *ownPod
	// isDone tells that one with once has ended well since its last start. failedAt is when it last ended otherwise.
	isDone   bool
	failedAt time.Time
}

// Start starts the replica, with what its pod would be given now.
func (r *Replica) Start(ctx context.Context) error {
	if r.isDone = false; r.pod != nil {
		if err := r.pod.prepare(ctx); err != nil {
			return err
		}
	}
	return r.Server.Start(ctx)
}

// setUp readies all but the actors' start. Call tearDown even if it fails.
func (s *Stage) setUp(ctx context.Context, stores []namedStore) (err error) {
	s.sessions, s.recovering, s.leads = map[string]store.Session{}, map[string]*recovery{}, map[int]check.Stretch{}
	s.input = check.Input{
		Run: check.Run{
			Setting: state.Setting{Symbols: map[string]string{}, PodAddresses: true}, Actors: s.config.Traffic(), Masks: state.NewMasks(s.config.IgnoreRules()),
		},
		Times: s.Times, Levels: check.Levels(s.config.Checks), Oracle: s.attempt.Oracle, Accounts: s.config.Users(),
	}
	needs := s.attempt.Needs
	needs.Exclusive = s.attempt.Exclusive
	for _, named := range stores {
		session, err := named.Open(ctx, s.Site, needs)
		if session != nil {
			s.sessions[named.name] = session
		}
		if err != nil {
			return err
		}
	}
	s.Cluster, _ = s.sessions[history.Kubernetes].(*kubernetes.Session)
	if s.user, err = s.connect(ctx, traffic.User, true); err != nil {
		return err
	}
	if err := s.installActors(ctx); err != nil {
		return err
	}
	if err := s.joinPods(ctx); err != nil {
		return err
	}
	s.completeInput()
	s.learnHealth()
	s.Tracker = settle.NewTracker(s.input.Actors, s.input.Setting, s.input.Masks.Ignore)
	if s.Cluster == nil {
		return nil
	}
	defer s.Cluster.RouteWebhooks(s.dialWebhooks)
	return s.Cluster.Install(ctx, s.replicas[0].variables)
}

func (s *Stage) completeInput() {
	in := &s.input
	in.Setting.Started, in.Setting.Namespace = time.Now(), s.user[config.Namespace]
	in.Setting.ByMeaning, in.Setting.Schemas = true, state.Schemas{}
	for _, o := range s.config.Manifests {
		if o.IsCRD() {
			in.Setting.Schemas.Add(o.Object)
		}
	}
	if text, err := s.attempt.Plan.Marshal(""); err == nil {
		in.Setting.Literals = state.Times(string(text))
	}
	if base := s.attempt.Base; base != nil {
		in.Reference, in.Generated = &base.Reference, base.Generated
		in.Masks.Names = base.Reference.Masks.Names
	}
	in.HasFaults, in.HasData = len(s.attempt.Plan.Faults) > 0, s.config.Data != nil
	if s.attempt.Plan.Foreign {
		return
	}
	for _, invariant := range s.config.Invariants {
		if invariant.Always != "" {
			in.Always = append(in.Always, check.Always{Title: invariant.Name, CEL: s.user.Expand(string(invariant.Always)), Audited: true})
		} else if !s.attempt.Plan.Partial {
			in.Eventually = append(in.Eventually, check.Eventually{Title: invariant.Name, CEL: s.user.Expand(string(invariant.Eventually))})
		}
	}
}

// connect gives a client its own link and gate to each store.
func (s *Stage) connect(ctx context.Context, client string, onHost bool) (config.Variables, error) {
	variables := config.Variables{config.Replica: client}
	if s.config.HasTLS() {
		for variable, name := range tlsFiles {
			variables[variable] = filepath.Join(s.Home(client), name)
		}
	}
	for _, session := range s.sessions {
		connection, err := session.Connect(ctx, store.Client{Name: client, OnHost: onHost, CAFile: variables[config.CAFile]})
		if err != nil {
			return nil, err
		}
		maps.Copy(variables, connection.Variables)
		maps.Copy(s.input.Setting.Symbols, connection.Symbols)
	}
	return variables, nil
}

func (s *Stage) installActors(ctx context.Context) (err error) {
	for _, actor := range s.config.Actors() {
		for _, client := range actor.Clients() {
			r := &Replica{actor: actor}
			if r.variables, err = s.connect(ctx, client, !actor.InContainer()); err != nil {
				return err
			}
			s.replicas = append(s.replicas, r)
			if err := s.setApart(r); err != nil {
				return err
			}
		}
	}
	for _, name := range config.PortVariables() {
		if err := s.reservePort(name); err != nil {
			return err
		}
	}
	for _, r := range s.replicas {
		if err := s.install(ctx, r); err != nil {
			return err
		}
	}
	return nil
}

// reservePort gives each replica that uses the variable a port of its own. But if
// only others say that they listen there, it gets the first one's, to call it.
// So do the steps.
func (s *Stage) reservePort(name string) error {
	users := slices.DeleteFunc(slices.Clone(s.replicas), func(r *Replica) bool { return !r.actor.Uses(name) })
	listeners := slices.DeleteFunc(slices.Clone(users), func(r *Replica) bool {
		return !slices.Contains([]config.Text{r.actor.ReadyPort, r.actor.WebhookPort}, config.Text("${"+name+"}"))
	})
	if len(listeners) == 0 {
		listeners = users
	}
	for i, r := range listeners {
		reserve := func() (fixtures.Endpoint, error) { return backstage.Of(s.Site).ReserveFor(r.variables[config.Replica]) }
		if r.actor.InContainer() {
			reserve = s.Reserve
		}
		endpoint, err := reserve()
		if err != nil {
			return err
		}
		_, r.variables[name], _ = net.SplitHostPort(endpoint.Address)
		s.input.Setting.Symbols[":"+r.variables[name]] = ":<" + name + ">"
		if i == 0 {
			_, s.user[name], _ = net.SplitHostPort(endpoint.Local)
		}
	}
	for _, r := range users {
		if !slices.Contains(listeners, r) {
			r.variables[name] = listeners[0].variables[name]
		}
	}
	return nil
}

func (s *Stage) install(ctx context.Context, r *Replica) error {
	name := r.variables[config.Replica]
	// This is where controller-runtime looks, since TMPDIR is the program's home.
	r.variables[config.CertDir] = filepath.Join(s.Home(name), "k8s-webhook-server", "serving-certs")
	r.variables[config.Files] = filepath.Join(s.Home(name), "files")
	r.variables[config.Kubeconfig] = filepath.Join(s.Home(name), "kubeconfig")
	program, err := s.describe(name, r)
	if err != nil {
		return err
	}
	if s.Cluster != nil {
		cluster, err := s.Cluster.ViewOf(ctx, r.actor.Name)
		if err != nil {
			return err
		}
		kubeconfig := cluster.LocalKubeconfig
		if r.actor.InContainer() {
			kubeconfig, program.PodNamespace = cluster.Kubeconfig, s.Cluster.Namespace
		}
		if program.Kubeconfig, err = kubeconfig(ctx, name); err != nil {
			return err
		}
	}
	if r.actor.Pod != nil {
		if r.pod, err = s.newPod(r, program.Kubeconfig); err != nil {
			return err
		}
		program.Kubeconfig, program.PodNamespace = nil, "" // A pod has its in-cluster configuration alone.
	}
	if r.actor.InContainer() {
		r.Server, err = s.Install(ctx, program)
	} else { // A script finds its own files as it does by hand.
		r.Server, err = backstage.Of(s.Site).InstallOnHost(ctx, program, filepath.Dir(s.config.Path))
	}
	if err != nil {
		return err
	}
	if err := errors.Join(s.writeFiles(r), s.writeTLSFiles(r.variables)); err != nil {
		return err
	}
	if r.actor.Replicas > 1 {
		s.input.Setting.Symbols[name] = "<replica>"
	}
	if r.actor.ReadyPort != "" {
		r.ports = append(r.ports, r.variables.Expand(string(r.actor.ReadyPort)))
	}
	for _, port := range s.config.WebhookPorts(r.actor) {
		r.ports = append(r.ports, r.variables.Expand(string(port)))
	}
	if r.pod != nil {
		return r.pod.install()
	} else if !s.config.ServesWebhooks(r.actor) {
		return nil
	}
	return s.Cluster.Webhooks.WriteCertificate(r.variables[config.CertDir])
}

func (s *Stage) describe(name string, r *Replica) (fixtures.Operator, error) {
	spec := r.actor
	program := fixtures.Operator{Name: name, MayExit: true, Program: fixtures.Image(spec.Image), FixedPorts: !s.config.SharesNetwork(spec)}
	if spec.Image == "" {
		path, err := s.config.Program(spec.Command)
		if err != nil {
			return program, err
		}
		program.Program = fixtures.Binary(path)
		for _, word := range spec.Command.Words[1:] {
			program.Args = append(program.Args, r.variables.Expand(word))
		}
	}
	for _, word := range spec.Args {
		program.Args = append(program.Args, r.variables.Expand(string(word)))
	}
	if !spec.InContainer() {
		program.Env = []string{"PATH=" + os.Getenv("PATH")} // A script finds its interpreter as it does by hand.
	} else {
		program.Mounts = s.mounts(r)
	}
	for _, variable := range slices.Sorted(maps.Keys(spec.Env)) {
		program.Env = append(program.Env, variable+"="+r.variables.Expand(string(spec.Env[variable])))
	}
	if spec.Covered != nil {
		program.Env = append(program.Env, reach.Variable+"="+s.Home(name))
	}
	return program, nil
}

// Exec runs a command to its end, in the actors' network. What it leaves running ends with the run.
func (s *Stage) Exec(ctx context.Context, cmd *exec.Cmd) error {
	return backstage.Of(s.Site).Exec(ctx, cmd)
}

// listens returns nil once the replica accepts connections wherever it is called.
func (r *Replica) listens(ctx context.Context) error {
	for _, port := range r.ports {
		conn, err := r.Dial(ctx, port)
		if err != nil {
			return fmt.Errorf("nothing listens on port %s (see webhookPort and readyPort): %w", port, err)
		}
		_ = conn.Close()
	}
	return nil
}

func (s *Stage) dialWebhooks(ctx context.Context, service kubewire.Service) (conn net.Conn, err error) {
	listener := s.config.WebhookListener(service)
	err = errors.New("no replica of the operator is running")
	for _, r := range s.Replicas(listener.Actor) {
		if r.KeptDown.Load() {
			continue
		}
		if conn, err = r.Dial(ctx, r.variables.Expand(string(listener.Port))); err == nil {
			break
		}
	}
	return conn, err
}

func (s *Stage) tearDown(ctx context.Context) error {
	err := s.Close(ctx)
	for _, session := range s.sessions {
		err = errors.Join(err, session.Close(ctx))
	}
	return err
}
