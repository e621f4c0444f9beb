// Command seats books numbered seats in etcd, and knows nothing of racelab.
//
//	seats serve ADDRESS       serves bookings, with ETCD_ENDPOINTS as its store
//	seats book ADDRESS NAME   books a seat for NAME
//
// With READS=serializable, any member may answer its reads, which is safe. With BUG=check-then-put the server
// does not guard its write. With BUG=stale-read it takes a lock of its own in place of that guard.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"sync"
	"time"

	clientv3 "go.etcd.io/etcd/client/v3"

	"github.com/racelab/racelab/examples/seats/booking"
)

func main() {
	err := errors.New("usage: seats serve ADDRESS | seats book ADDRESS NAME")
	switch args := os.Args[1:]; {
	case len(args) == 2 && args[0] == "serve":
		err = serve(args[1])
	case len(args) == 3 && args[0] == "book":
		err = book(args[1], args[2])
	}
	if err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func serve(address string) error {
	etcd, err := clientv3.New(clientv3.Config{Endpoints: strings.Split(os.Getenv("ETCD_ENDPOINTS"), ",")})
	if err != nil {
		return err
	}
	defer etcd.Close()
	bug := os.Getenv("BUG")
	office := booking.Office{Etcd: etcd, Serializable: os.Getenv("READS") == "serializable", CheckThenPut: bug == "check-then-put" || bug == "stale-read"}
	var turn sync.Mutex
	routes := http.NewServeMux()
	routes.HandleFunc("PUT /bookings/{name}", func(w http.ResponseWriter, r *http.Request) {
		if bug == "stale-read" {
			turn.Lock()
			defer turn.Unlock()
		}
		ctx, cancel := context.WithTimeout(r.Context(), 2*time.Second)
		defer cancel()
		seat, err := office.Book(ctx, r.PathValue("name"))
		if err != nil {
			http.Error(w, err.Error(), http.StatusServiceUnavailable)
			return
		}
		fmt.Fprintln(w, seat)
	})
	return (&http.Server{Addr: address, Handler: routes, ReadHeaderTimeout: time.Second}).ListenAndServe()
}

func book(address, name string) error {
	request, err := http.NewRequestWithContext(context.Background(), http.MethodPut, "http://"+address+"/bookings/"+url.PathEscape(name), nil)
	if err != nil {
		return err
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if _, err = io.Copy(os.Stdout, response.Body); err == nil && response.StatusCode != http.StatusOK {
		err = errors.New(response.Status)
	}
	return err
}
