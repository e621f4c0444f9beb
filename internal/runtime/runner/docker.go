package runner

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"path/filepath"
	"sync"
	"sync/atomic"
	"time"

	"github.com/moby/moby/api/types/container"
	"github.com/moby/moby/api/types/network"
	"github.com/moby/moby/client"

	"github.com/racelab/racelab/internal/runtime/binaries"
)

const relayPort = "7000/tcp"

// dockerRuntime runs containers on an internal network with no route out.
//
// They share the network namespace of the relay's hub, as the containers of a
// pod do. That starts them three times faster than a namespace each, and
// costs no realism, since every link between them crosses toxiproxy anyway.
type dockerRuntime struct {
	engine  *engine
	cache   *binaries.Cache
	owner   string
	network string
	hubID   string
	hubIP   string
	tunnel  *tunnel
	sweeper *sweeper
	// imagesAreSlow tells that each container reads its image anew, through FUSE. It then
	// runs the host's copy of its binary, whose pages all containers share.
	imagesAreSlow bool

	reserved atomic.Int32
	inUse    sync.Map // reserved addresses
	images   sync.Map // binary path -> image name

	mu       sync.Mutex
	closed   bool
	creating sync.WaitGroup
}

func openDocker(ctx context.Context, owner string, cache *binaries.Cache) (Runtime, error) {
	e, err := connect(ctx)
	if err != nil {
		return nil, err
	}
	info, err := e.Info(ctx, client.InfoOptions{})
	if err != nil {
		return nil, errors.Join(err, e.Close())
	}
	r := &dockerRuntime{engine: e, cache: cache, owner: owner, network: filepath.Base(owner), imagesAreSlow: info.Info.Driver == "fuse-overlayfs"}
	if r.sweeper, err = startSweeper(owner); err != nil {
		return nil, errors.Join(fmt.Errorf("start the sweeper: %w", err), e.Close())
	}
	if err := r.startRelay(ctx); err != nil {
		cleanup, cancel := uninterrupted(ctx)
		defer cancel()
		return nil, errors.Join(fmt.Errorf("start the relay: %w", err), r.Close(cleanup))
	}
	return r, nil
}

// uninterrupted returns a context for a request that must not be abandoned half-way:
// the engine would finish it after our clean-up, and leave its result behind.
func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), 5*time.Minute)
}

func (r *dockerRuntime) labels() map[string]string { return map[string]string{ownerLabel: r.owner} }

func (r *dockerRuntime) startRelay(ctx context.Context) error {
	pin, err := binaries.Find("relay", "")
	if err != nil {
		return err
	}
	binary, err := r.cache.Build(ctx, pin, r.engine.platform)
	if err != nil {
		return err
	}
	image, err := r.engine.pack(ctx, r.cache, Spec{Binary: binary})
	if err != nil {
		return err
	}

	create, cancel := uninterrupted(ctx)
	defer cancel()
	// An internal network alone still lets containers reach the host at the gateway's address.
	noGateway := map[string]string{"com.docker.network.bridge.inhibit_ipv4": "true"}
	if _, err := r.engine.NetworkCreate(create, r.network, client.NetworkCreateOptions{Internal: true, Options: noGateway, Labels: r.labels()}); err != nil {
		return err
	}
	token := rand.Text()
	relay := func(args ...string) *container.Config {
		return &container.Config{Image: image, Entrypoint: []string{"/relay"}, Cmd: args, Env: []string{"RELAY_TOKEN=" + token}, Labels: r.labels()}
	}
	hub := client.ContainerCreateOptions{Name: r.network + "-hub", Config: relay(), HostConfig: &container.HostConfig{}}
	r.onOwnNetwork(hub.HostConfig)
	started, err := r.runRelay(create, hub)
	if err != nil {
		return err
	}
	r.hubID, r.hubIP = started.ID, started.NetworkSettings.Networks[r.network].IPAddress.String()

	// Only a container on the default network can publish a port.
	port := network.MustParsePort(relayPort)
	publisher := client.ContainerCreateOptions{
		Name: r.network + "-door", Config: relay(r.hubIP),
		HostConfig: &container.HostConfig{PortBindings: network.PortMap{port: {{HostIP: netip.MustParseAddr(loopback)}}}},
	}
	publisher.Config.ExposedPorts = network.PortSet{port: {}}
	if started, err = r.runRelay(create, publisher); err != nil {
		return err
	}
	published := started.NetworkSettings.Ports[port]
	if len(published) == 0 {
		return fmt.Errorf("the engine did not publish port %s", relayPort)
	}
	r.tunnel, err = openTunnel(ctx, net.JoinHostPort(loopback, published[0].HostPort), token)
	return err
}

// runRelay starts a container that is on the run's network, whatever else it is on.
func (r *dockerRuntime) runRelay(ctx context.Context, options client.ContainerCreateOptions) (none container.InspectResponse, err error) {
	created, err := r.engine.ContainerCreate(ctx, options)
	if err != nil {
		return none, err
	}
	if string(options.HostConfig.NetworkMode) != r.network {
		if _, err := r.engine.NetworkConnect(ctx, r.network, client.NetworkConnectOptions{Container: created.ID}); err != nil {
			return none, err
		}
	}
	if _, err := r.engine.ContainerStart(ctx, created.ID, client.ContainerStartOptions{}); err != nil {
		return none, err
	}
	found, err := r.engine.ContainerInspect(ctx, created.ID, client.ContainerInspectOptions{})
	if err == nil && (!found.Container.State.Running || found.Container.NetworkSettings.Networks[r.network] == nil) {
		err = fmt.Errorf("%s is not running on its network", options.Name)
	}
	return found.Container, err
}

func (r *dockerRuntime) onOwnNetwork(host *container.HostConfig) {
	host.NetworkMode = container.NetworkMode(r.network)
	// Otherwise the engine would look up unknown names in the outside world.
	host.DNS = []netip.Addr{netip.MustParseAddr(loopback)}
}

func (*dockerRuntime) Name() string                  { return Docker }
func (r *dockerRuntime) Platform() binaries.Platform { return r.engine.platform }

// Reserve needs no claim on the port, since the namespace is this run's alone.
func (r *dockerRuntime) Reserve() (string, func(), error) {
	for {
		address := hostPort(r.hubIP, firstPort+int(r.reserved.Add(1))%(blockSize*blockCount))
		if _, taken := r.inUse.LoadOrStore(address, true); !taken {
			return address, func() { r.inUse.Delete(address) }, nil
		}
	}
}

func (r *dockerRuntime) Dial(ctx context.Context, address string) (net.Conn, error) {
	return r.tunnel.request(ctx, "dial", address)
}

func (r *dockerRuntime) Listen(ctx context.Context) (net.Listener, error) {
	address, release, err := r.Reserve()
	if err != nil {
		return nil, err
	}
	return r.tunnel.listen(ctx, address, release)
}

func (r *dockerRuntime) Close(ctx context.Context) error {
	r.mu.Lock()
	r.closed = true
	r.mu.Unlock()
	r.creating.Wait()
	var err error
	if r.tunnel != nil {
		err = r.tunnel.session.Close()
	}
	_, removeErr := r.engine.remove(ctx, func(owner string) bool { return owner == r.owner })
	return errors.Join(err, removeErr, r.sweeper.dismiss(), r.engine.Close())
}
