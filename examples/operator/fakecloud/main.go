// Command fakecloud stands in for an object storage API. It keeps its buckets in
// memory, numbers them in turn, and shows them all at /state.
package main

import (
	"encoding/json"
	"flag"
	"fmt"
	"log"
	"net/http"
	"slices"
	"sync"
	"time"
)

type bucket struct {
	ID    string `json:"id"`
	Name  string `json:"name"`
	Owner string `json:"owner"`
	// request is the Idempotency-Key with which it was made, if any.
	request string
}

type cloud struct {
	mu      sync.Mutex
	buckets []bucket
	made    int
}

func main() {
	port := flag.Int("port", 8080, "port to listen on")
	flag.Parse()
	c := &cloud{buckets: []bucket{}}
	http.HandleFunc("POST /buckets", c.serve(c.create))
	http.HandleFunc("GET /buckets", c.serve(c.list))
	http.HandleFunc("DELETE /buckets/{id}", c.serve(c.remove))
	http.HandleFunc("GET /state", c.serve(func(*http.Request) (int, any) { return http.StatusOK, map[string][]bucket{"buckets": c.buckets} }))
	server := &http.Server{Addr: fmt.Sprint("127.0.0.1:", *port), ReadHeaderTimeout: time.Minute}
	log.Fatal(server.ListenAndServe())
}

func (c *cloud) serve(handle func(*http.Request) (status int, reply any)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		c.mu.Lock()
		defer c.mu.Unlock()
		status, reply := handle(r)
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		_ = json.NewEncoder(w).Encode(reply)
	}
}

func (c *cloud) create(r *http.Request) (int, any) {
	b := bucket{request: r.Header.Get("Idempotency-Key")}
	if err := json.NewDecoder(r.Body).Decode(&b); err != nil {
		return http.StatusBadRequest, err.Error()
	}
	if at := slices.IndexFunc(c.buckets, func(made bucket) bool { return b.request != "" && made.request == b.request }); at >= 0 {
		return http.StatusOK, c.buckets[at]
	}
	c.made++
	b.ID = fmt.Sprint("bkt-", c.made)
	c.buckets = append(c.buckets, b)
	return http.StatusCreated, b
}

func (c *cloud) list(r *http.Request) (int, any) {
	return http.StatusOK, slices.DeleteFunc(slices.Clone(c.buckets), func(b bucket) bool { return b.Owner != r.FormValue("owner") })
}

func (c *cloud) remove(r *http.Request) (int, any) {
	c.buckets = slices.DeleteFunc(c.buckets, func(b bucket) bool { return b.ID == r.PathValue("id") })
	return http.StatusOK, struct{}{}
}
