// Package apiserver configures a stock kube-apiserver that runs by itself.
package apiserver

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net"
	"net/netip"
	"os"
	"path/filepath"

	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/clientcmd"
	"k8s.io/client-go/tools/clientcmd/api"

	"github.com/racelab/racelab/internal/server/pki"
)

// Credentials are what the API servers of one cluster share.
type Credentials struct {
	pki.Identity
	// Token is the administrator's. A client certificate could not cross a gate.
	Token string
}

// NewCredentials makes credentials that are valid for loopback and the given hosts.
func NewCredentials(hosts ...string) (Credentials, error) {
	identity, err := pki.New(hosts...)
	return Credentials{Identity: identity, Token: rand.Text()}, err
}

// Write puts the files that Flags names into dir.
func (c Credentials) Write(dir string) error {
	return errors.Join(
		os.WriteFile(filepath.Join(dir, "tls.crt"), c.Certificate, 0o600),
		os.WriteFile(filepath.Join(dir, "tls.key"), c.Key, 0o600),
		os.WriteFile(filepath.Join(dir, "tokens.csv"), []byte(c.Token+",admin,admin,system:masters\n"), 0o600))
}

// Flags returns the flags of an API server that sees its files in dir. It allows
// every call, unless a further flag names an authorization mode.
func Flags(dir, listen, etcd string) []string {
	host, port, _ := net.SplitHostPort(listen)
	key := filepath.Join(dir, "tls.key")
	return []string{
		"--etcd-servers=http://" + etcd, "--bind-address=" + host, "--secure-port=" + port,
		"--advertise-address=127.0.0.1", "--endpoint-reconciler-type=none",
		"--cert-dir=" + dir, "--tls-cert-file=" + filepath.Join(dir, "tls.crt"), "--tls-private-key-file=" + key,
		"--token-auth-file=" + filepath.Join(dir, "tokens.csv"),
		"--service-account-key-file=" + key, "--service-account-signing-key-file=" + key,
		"--service-account-issuer=https://racelab.invalid",
		// Service addresses are made up, so they must lead nowhere.
		"--service-cluster-ip-range=127.96.0.0/16",
		// No controller makes service accounts.
		withoutAccounts,
		"--enable-priority-and-fairness=false", "--allow-privileged=true",
	}
}

// Confine returns the further flags for Service addresses that are not on loopback.
// The server would dial those, and the pods' and the nodes', for a proxy, a log or a
// webhook. So all such traffic is sent to a socket that does not exist.
func Confine(dir string, services netip.Prefix) ([]string, error) {
	path := filepath.Join(dir, "egress.yaml")
	egress := fmt.Sprintf(`apiVersion: apiserver.k8s.io/v1beta1
kind: EgressSelectorConfiguration
egressSelections:
  - name: cluster
    connection: {proxyProtocol: HTTPConnect, transport: {uds: {udsName: %q}}}
`, os.DevNull+"/racelab-runs-no-pods")
	return []string{"--service-cluster-ip-range=" + services.String(), "--egress-selector-config-file=" + path}, os.WriteFile(path, []byte(egress), 0o600)
}

// Config returns an unthrottled client configuration for the server at address.
func (c Credentials) Config(address string) *rest.Config {
	return &rest.Config{
		Host: "https://" + address, BearerToken: c.Token, QPS: -1,
		TLSClientConfig: rest.TLSClientConfig{CAData: c.Authority}, WarningHandler: rest.NoWarnings{},
	}
}

// Kubeconfig returns a kubeconfig for the server at address, and no other.
func (c Credentials) Kubeconfig(address, namespace string) ([]byte, error) {
	const name = "racelab"
	return clientcmd.Write(api.Config{
		Clusters:       map[string]*api.Cluster{name: {Server: "https://" + address, CertificateAuthorityData: c.Authority}},
		AuthInfos:      map[string]*api.AuthInfo{name: {Token: c.Token}},
		Contexts:       map[string]*api.Context{name: {Cluster: name, AuthInfo: name, Namespace: namespace}},
		CurrentContext: name,
	})
}
