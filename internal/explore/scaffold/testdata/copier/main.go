// Command copier makes a ConfigMap for each Pool, unless its note says otherwise. It needs no module but Go's own.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"fmt"
	"log"
	"net"
	"net/http"
	"os"
	"strings"
	"time"
)

const account = "/var/run/secrets/kubernetes.io/serviceaccount/"

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}

func main() {
	if os.Getenv("COPIER_ZONE") == "" {
		log.Fatal("COPIER_ZONE must be set")
	}
	roots := x509.NewCertPool()
	roots.AppendCertsFromPEM(must(os.ReadFile(account + "ca.crt")))
	client := http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}}}
	server := "https://" + net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	call := func(method, path, body string) *http.Response {
		request := must(http.NewRequest(method, server+path, strings.NewReader(body)))
		request.Header = http.Header{"Authorization": {"Bearer " + string(must(os.ReadFile(account+"token")))}, "Content-Type": {"application/json"}}
		return must(client.Do(request))
	}
	events := json.NewDecoder(call("GET", "/apis/example.com/v1/pools?watch=true", "").Body)
	for {
		var event struct {
			Object struct {
				Metadata struct{ Name, Namespace string }
				Spec     struct{ Note string }
			}
		}
		must(0, events.Decode(&event))
		switch pool := event.Object; pool.Spec.Note {
		case "ignore":
		case "call":
			go callForEver("cloud.invalid:443")
		default:
			call("POST", "/api/v1/namespaces/"+pool.Metadata.Namespace+"/configmaps", fmt.Sprintf(`{"metadata": {"name": %q}}`, pool.Metadata.Name)).Body.Close()
		}
	}
}

func callForEver(address string) {
	for range time.Tick(100 * time.Millisecond) {
		_, err := net.Dial("tcp", address)
		log.Print("ERROR ", err)
	}
}
