// Command tenant stands for a container's program in tests. Its arguments are verbs, each with one
// word after it, which it acts on in turn. It prints what it learns, and exits 1 at the first failure.
package main

import (
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"io"
	"log"
	"net"
	"net/http"
	"os"
	"os/signal"
	"slices"
	"strconv"
	"strings"
	"syscall"
	"time"
)

// timeout bounds each call.
var timeout = time.Minute

var verbs = map[string]func(word string) error{
	"say": func(text string) error { return say(os.ExpandEnv(text), nil) },
	"cat": func(path string) error {
		data, err := os.ReadFile(path)
		return say(string(data), err)
	},
	// put takes PATH=TEXT.
	"put": func(word string) error {
		path, text, _ := strings.Cut(word, "=")
		return os.WriteFile(path, []byte(text), 0o644)
	},
	"rm": os.Remove,
	"id": func(string) error {
		dir, err := os.Getwd()
		return say(fmt.Sprintf("%d:%d in %s", os.Getuid(), os.Getgid(), dir), err)
	},
	"echo": func(string) error {
		_, err := io.Copy(os.Stdout, os.Stdin)
		return err
	},
	"exit": func(status string) error {
		code, _ := strconv.Atoi(status)
		os.Exit(code)
		return nil
	},
	"lookup": func(name string) error {
		addresses, err := net.LookupHost(name)
		return say(strings.Join(slices.Sorted(slices.Values(addresses)), " "), err)
	},
	"within": func(duration string) (err error) {
		timeout, err = time.ParseDuration(duration)
		return err
	},
	"get":   func(url string) error { return get(http.DefaultTransport, url, "") },
	"api":   callAPI,
	"serve": serve,
}

func main() {
	for pair := range slices.Chunk(os.Args[1:], 2) {
		if err := verbs[pair[0]](pair[1]); err != nil {
			log.Fatal(err)
		}
	}
}

func say(text string, err error) error {
	if err == nil {
		fmt.Println(text)
	}
	return err
}

func get(transport http.RoundTripper, url, token string) error {
	request, err := http.NewRequest(http.MethodGet, url, nil)
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := (&http.Client{Transport: transport, Timeout: timeout}).Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	body, err := io.ReadAll(response.Body)
	if response.StatusCode != http.StatusOK {
		return errors.New(response.Status)
	}
	return say(string(body), err)
}

func callAPI(path string) error {
	const account = "/var/run/secrets/kubernetes.io/serviceaccount/"
	token, tokenErr := os.ReadFile(account + "token")
	authority, authorityErr := os.ReadFile(account + "ca.crt")
	if err := errors.Join(tokenErr, authorityErr); err != nil {
		return err
	}
	trusted := x509.NewCertPool()
	trusted.AppendCertsFromPEM(authority)
	server := net.JoinHostPort(os.Getenv("KUBERNETES_SERVICE_HOST"), os.Getenv("KUBERNETES_SERVICE_PORT"))
	return get(&http.Transport{TLSClientConfig: &tls.Config{RootCAs: trusted}}, "https://"+server+path, string(token))
}

// serve answers with the file at a request's path, until SIGTERM. With DEAF set, it ignores that.
func serve(port string) error {
	stop := make(chan os.Signal, 1)
	if signal.Notify(stop, syscall.SIGTERM); os.Getenv("DEAF") != "" {
		signal.Ignore(syscall.SIGTERM)
	}
	listener, err := net.Listen("tcp", ":"+port)
	if err != nil {
		return err
	}
	go func() { log.Fatal(http.Serve(listener, http.FileServer(http.Dir("/")))) }()
	fmt.Println("serving")
	<-stop
	return nil
}
