package realpods

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"strings"
	"time"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials/insecure"
	"google.golang.org/grpc/health/grpc_health_v1"
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/intstr"
	"k8s.io/utils/ptr"

	"github.com/racelab/racelab/internal/runtime/binaries/nodeapi"
)

func (r *run) callHook(ctx context.Context, hook *corev1.LifecycleHandler) error {
	if hook.Sleep != nil {
		r.sleep(time.Duration(hook.Sleep.Seconds) * time.Second)
		return nil
	}
	return r.call(ctx, corev1.ProbeHandler{Exec: hook.Exec, HTTPGet: hook.HTTPGet})
}

// call does what a probe or a hook does, from the node.
func (r *run) call(ctx context.Context, h corev1.ProbeHandler) error {
	switch {
	case h.Exec != nil:
		code, err := r.node().Exec(ctx, nodeapi.Command{Container: r.id, Args: h.Exec.Command})
		if err == nil && code != 0 {
			return fmt.Errorf("exit status %d", code)
		}
		return err
	case h.HTTPGet != nil:
		return r.get(ctx, h.HTTPGet)
	case h.TCPSocket != nil:
		conn, err := r.sandbox.pods.Dial(ctx, r.addressOf(h.TCPSocket.Host, h.TCPSocket.Port))
		if err != nil {
			return err
		}
		return conn.Close()
	case h.GRPC != nil:
		return r.askHealth(ctx, h.GRPC)
	}
	return errors.New("it has no handler")
}

// addressOf takes a host that is a name for the pod.
func (r *run) addressOf(host string, port intstr.IntOrString) netip.AddrPort {
	address, _ := netip.ParseAddr(host)
	return netip.AddrPortFrom(cmp.Or(address, r.sandbox.address), portOf(port, *r.spec))
}

func (r *run) get(ctx context.Context, action *corev1.HTTPGetAction) error {
	address := r.addressOf(action.Host, action.Port)
	url := fmt.Sprintf("%s://%s/%s", strings.ToLower(string(action.Scheme)), address, strings.TrimPrefix(action.Path, "/"))
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	for _, header := range action.HTTPHeaders {
		request.Header.Add(header.Name, header.Value)
	}
	request.Host = cmp.Or(request.Header.Get("Host"), request.Host)
	request.Header.Set("User-Agent", cmp.Or(request.UserAgent(), "kube-probe/racelab"))
	transport := &http.Transport{
		DisableKeepAlives: true, TLSClientConfig: &tls.Config{InsecureSkipVerify: true}, // A kubelet checks no certificate either.
		DialContext: func(context.Context, string, string) (net.Conn, error) { return r.sandbox.pods.Dial(ctx, address) },
	}
	response, err := (&http.Client{Transport: transport}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusBadRequest {
		return errors.New(response.Status)
	}
	return nil
}

func (r *run) askHealth(ctx context.Context, action *corev1.GRPCAction) error {
	address := r.addressOf("", intstr.FromInt32(action.Port))
	conn, err := grpc.NewClient("passthrough:///"+address.String(), grpc.WithTransportCredentials(insecure.NewCredentials()),
		grpc.WithContextDialer(func(ctx context.Context, _ string) (net.Conn, error) { return r.sandbox.pods.Dial(ctx, address) }))
	if err != nil {
		return err
	}
	defer conn.Close()
	health, err := grpc_health_v1.NewHealthClient(conn).Check(ctx, &grpc_health_v1.HealthCheckRequest{Service: ptr.Deref(action.Service, "")})
	if err == nil && health.GetStatus() != grpc_health_v1.HealthCheckResponse_SERVING {
		return errors.New(health.GetStatus().String())
	}
	return err
}
