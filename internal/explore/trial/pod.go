package trial

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/url"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/google/uuid"
	"k8s.io/client-go/tools/clientcmd"

	"github.com/racelab/racelab/history"
	"github.com/racelab/racelab/internal/backstage"
	"github.com/racelab/racelab/internal/explore/config"
	"github.com/racelab/racelab/internal/explore/pod"
	"github.com/racelab/racelab/internal/runtime/runner"
	"github.com/racelab/racelab/internal/runtime/warden"
	"github.com/racelab/racelab/internal/store/kubernetes"
)

const accountPath = "/var/run/secrets/kubernetes.io/serviceaccount"

// ownPod plays the kubelet for a replica that has a Deployment.
type ownPod struct {
	pod.Pod
	stage   *Stage
	replica *Replica
	// release is the actor as it starts next.
	release    config.Actor
	kubeconfig []byte
	server     *url.URL
	authority  string
	// folders has each volume's, by its name.
	folders  map[string]*pod.Folder
	started  bool
	ready    readiness
	reloaded atomic.Int32
}

func (s *Stage) newPod(r *Replica, kubeconfig []byte) (*ownPod, error) {
	access, err := clientcmd.RESTConfigFromKubeConfig(kubeconfig)
	if err != nil {
		return nil, err
	}
	template := r.actor.Pod.With(r.variables.Expand)
	name := template.NameOf(r.variables[config.Replica])
	p := &ownPod{
		Pod:   pod.Pod{Template: template, Name: name, UID: uuid.NewSHA1(uuid.Nil, []byte(name)).String(), Home: template.Namespace, Token: access.BearerToken},
		stage: s, replica: r, release: r.actor, kubeconfig: kubeconfig, authority: string(access.CAData), folders: map[string]*pod.Folder{},
	}
	for _, volume := range p.Volumes() {
		if !filepath.IsLocal(volume.Name) {
			return nil, r.actor.Deployment.Place.Errorf("%q is no name for a volume", volume.Name)
		}
		p.folders[volume.Name] = &pod.Folder{Path: filepath.Join(s.Home(r.variables[config.Replica]), "volumes", volume.Name)}
	}
	p.server, err = url.Parse(access.Host)
	return p, err
}

func (p *ownPod) accountDir() string { return filepath.Join(p.replica.Dir(), "serviceaccount") }

// install writes what stays the same all through the run.
func (p *ownPod) install() error {
	if !p.stage.isInit(p.replica.Name()) {
		backstage.Of(p.replica.Server).AllowRestarts(p.reloads)
	}
	account := pod.Folder{Path: p.accountDir()}
	_, err := account.Fill(map[string]pod.File{"token": {Text: p.Token}, "ca.crt": {Text: p.authority}, "namespace": {Text: p.Home}})
	variables := p.replica.variables
	err = errors.Join(err, os.WriteFile(variables[config.Kubeconfig], p.kubeconfig, 0o600), os.MkdirAll(variables[config.CertDir], 0o700))
	if webhooks := p.stage.Cluster.Webhooks; webhooks != nil {
		err = errors.Join(err, webhooks.WriteCertificate(variables[config.CertDir]))
	}
	for _, folder := range p.folders {
		err = errors.Join(err, os.MkdirAll(folder.Path, 0o755))
	}
	return err
}

// prepare readies the next start, from the objects as they are now.
func (p *ownPod) prepare(ctx context.Context) error {
	var err error
	if !p.started {
		err = p.runInits(ctx)
	} else if p.release.Replicas == 1 {
		err = p.stage.Cluster.ExpireLeases(ctx, p.replica.Name(), p.stage.input.Starts[0].To)
	}
	if err != nil {
		return err
	}
	p.started, p.ready = true, readiness{}
	if _, err := p.refresh(ctx); err != nil {
		return err
	}
	program, err := p.stage.describe(p.replica.Name(), &Replica{actor: p.release, variables: p.replica.variables})
	if err != nil {
		return err
	}
	env, err := p.variables(program.Env)
	if err != nil {
		return p.release.Deployment.Place.Errorf("%w", err)
	}
	mounts, err := p.mounts(env)
	if err != nil {
		return p.release.Deployment.Place.Errorf("%w", err)
	}
	var list []string
	for _, name := range slices.Sorted(maps.Keys(env)) {
		list = append(list, name+"="+env[name])
	}
	entry, args := p.command(env, program.Args)
	server := backstage.Of(p.replica.Server)
	if err := server.UseWith(ctx, program.Program, args, list); err != nil {
		return err
	}
	ofImage, workDir, err := p.imageFiles(ctx, mounts)
	if err != nil {
		return err
	}
	return server.Place(append(mounts, ofImage...), entry, workDir)
}

// variables returns the container's, with those that the config gives on top.
func (p *ownPod) variables(given []string) (map[string]string, error) {
	overrides := map[string]string{"KUBERNETES_SERVICE_HOST": p.server.Hostname(), "KUBERNETES_SERVICE_PORT": p.server.Port()}
	for _, variable := range given {
		name, value, _ := strings.Cut(variable, "=")
		overrides[name] = value
	}
	env, err := p.Env(overrides)
	if err != nil {
		return nil, err
	}
	if _, isSet := env["TMPDIR"]; !isSet {
		env["TMPDIR"] = "/tmp"
	}
	if _, isGiven := overrides["HOME"]; !isGiven && !p.release.InContainer() {
		delete(env, "HOME") // It could be the user's own, with a kubeconfig in it.
	}
	return env, nil
}

// command returns an image's entry point, and the arguments with those that the config gives.
func (p *ownPod) command(env map[string]string, given []string) (entry string, args []string) {
	words, _ := p.Arguments() // The config stands in for a script.
	if p.release.Image != "" {
		words = slices.Concat(p.Container.Command, p.Container.Args)
	}
	for _, word := range words {
		args = append(args, pod.Expand(word, env))
	}
	if p.release.Image != "" && len(p.Container.Command) > 0 {
		entry, args = args[0], args[1:]
	}
	// The words of a command come first, as those of an entry point do.
	leading := len(given) - len(p.release.Args)
	return entry, slices.Concat(given[:leading], pod.Override(args, given[leading:]))
}

// refresh brings the volumes in line with their objects.
func (p *ownPod) refresh(ctx context.Context) (changed bool, err error) {
	p.Data = map[pod.Source]map[string]string{pod.RootCA: {"ca.crt": p.authority}}
	for _, source := range p.Sources() {
		if _, isRead := p.Data[source]; isRead {
			continue
		}
		data, exists, err := p.stage.Cluster.Data(ctx, p.Home, source)
		if err != nil {
			return false, err
		}
		if exists {
			p.Data[source] = data
		}
	}
	for _, volume := range p.Volumes() {
		if !pod.IsProjected(volume) {
			continue
		}
		filled, err := p.folders[volume.Name].Fill(p.Files(volume))
		if err != nil {
			return false, p.release.Deployment.Place.Errorf("fill the volume %s: %w", volume.Name, err)
		}
		changed = changed || filled
	}
	return changed, nil
}

// mounts returns the container's. One of the config's files takes the place of a volume at its path.
func (p *ownPod) mounts(env map[string]string) ([]runner.Mount, error) {
	byPath := map[string]runner.Mount{}
	for _, volume := range p.Volumes() {
		for _, m := range p.Container.VolumeMounts {
			if m.Name != volume.Name {
				continue
			}
			from, err := p.folders[m.Name].Part(m.SubPath + pod.Expand(m.SubPathExpr, env))
			if err != nil {
				return nil, fmt.Errorf("mount %s: %w", m.MountPath, err)
			}
			to := path.Join("/", m.MountPath)
			byPath[to] = runner.Mount{From: from, To: to, Writable: !m.ReadOnly && !pod.IsProjected(volume)}
		}
	}
	variables := p.replica.variables
	for _, f := range p.release.Files {
		byPath[f.Path] = runner.Mount{From: filepath.Join(variables[config.Files], f.Path), To: f.Path, Writable: true}
	}
	byPath[accountPath] = runner.Mount{From: p.accountDir(), To: accountPath}
	hasCertDir := slices.ContainsFunc(slices.Collect(maps.Keys(byPath)), func(to string) bool {
		return to == path.Dir(config.PodCertDir) || strings.HasPrefix(to, config.PodCertDir)
	})
	if !hasCertDir { // It also makes /tmp the pod's own.
		byPath[config.PodCertDir] = runner.Mount{From: variables[config.CertDir], To: config.PodCertDir, Writable: true}
	}
	var mounts []runner.Mount
	for _, to := range slices.Sorted(maps.Keys(byPath)) {
		mounts = append(mounts, byPath[to])
	}
	return mounts, makeInnerMountPoints(mounts)
}

// makeInnerMountPoints does what Docker cannot do in a read-only mount.
func makeInnerMountPoints(mounts []runner.Mount) (err error) {
	for _, outer := range mounts {
		for _, inner := range mounts {
			if rest, isInner := strings.CutPrefix(inner.To, outer.To+"/"); isInner {
				err = errors.Join(err, warden.MakeMountPoint(inner.From, filepath.Join(outer.From, rest)))
			}
		}
	}
	return err
}

// followVolumes updates the volumes whose objects have changed.
func (s *Stage) followVolumes(ctx context.Context, fresh []*history.Event) error {
	for _, r := range s.replicas {
		if r.pod == nil || !slices.ContainsFunc(fresh, r.pod.reads) {
			continue
		}
		changed, err := r.pod.refresh(ctx)
		if err != nil {
			return err
		}
		if changed {
			s.RestartClocks()
		}
	}
	return nil
}

func (p *ownPod) reads(e *history.Event) bool {
	return e.Change != nil && slices.ContainsFunc(p.Sources(), func(source pod.Source) bool { return e.Change.Key == kubernetes.KeyOf(p.Home, source) })
}
