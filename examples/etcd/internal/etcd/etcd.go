// Package etcd calls a member's JSON gateway.
package etcd

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Client is the URL of a member, or of a Service.
type Client string

// Member is one as the cluster lists it.
type Member struct {
	ID       string
	PeerURLs []string
	// ClientURLs is empty until it has first started.
	ClientURLs []string
	IsLearner  bool
}

type request struct {
	ID           string   `json:"ID,omitempty"`
	PeerURLs     []string `json:"peerURLs,omitempty"`
	IsLearner    bool     `json:"isLearner,omitempty"`
	Linearizable bool     `json:"linearizable,omitempty"`
	Key          []byte   `json:"key,omitempty"`
	RangeEnd     []byte   `json:"range_end,omitempty"`
}

type reply struct {
	Members []Member
	Leader  string
	Kvs     []struct{ Key []byte }
}

var transport = &http.Client{Timeout: 4 * time.Second, Transport: &http.Transport{DisableKeepAlives: true}}

func (c Client) call(ctx context.Context, path string, in request) (out reply, err error) {
	body, err := json.Marshal(in)
	if err != nil {
		return out, err
	}
	post, err := http.NewRequestWithContext(ctx, http.MethodPost, string(c)+"/v3/"+path, bytes.NewReader(body))
	if err != nil {
		return out, err
	}
	response, err := transport.Do(post)
	if err != nil {
		return out, err
	}
	defer response.Body.Close()
	if body, err = io.ReadAll(response.Body); err != nil {
		return out, err
	}
	if response.StatusCode != http.StatusOK {
		return out, fmt.Errorf("%s: %s: %s", path, response.Status, body)
	}
	return out, json.Unmarshal(body, &out)
}

// Members returns those that a quorum knows.
func (c Client) Members(ctx context.Context) ([]Member, error) {
	out, err := c.call(ctx, "cluster/member/list", request{Linearizable: true})
	return out.Members, err
}

// Leader returns the id of the one that the member follows, or "".
func (c Client) Leader(ctx context.Context) (string, error) {
	out, err := c.call(ctx, "maintenance/status", request{})
	return out.Leader, err
}

// AddLearner adds a member that has no vote.
func (c Client) AddLearner(ctx context.Context, peerURL string) error {
	_, err := c.call(ctx, "cluster/member/add", request{PeerURLs: []string{peerURL}, IsLearner: true})
	return err
}

// Promote fails until the learner has caught up.
func (c Client) Promote(ctx context.Context, id string) error {
	_, err := c.call(ctx, "cluster/member/promote", request{ID: id})
	return err
}

// Remove takes a member out for good.
func (c Client) Remove(ctx context.Context, id string) error {
	_, err := c.call(ctx, "cluster/member/remove", request{ID: id})
	return err
}

// Put stores a key with no value.
func (c Client) Put(ctx context.Context, key string) error {
	_, err := c.call(ctx, "kv/put", request{Key: []byte(key)})
	return err
}

// Keys returns them all.
func (c Client) Keys(ctx context.Context) (keys []string, err error) {
	out, err := c.call(ctx, "kv/range", request{Key: []byte{0}, RangeEnd: []byte{0}})
	for _, kv := range out.Kvs {
		keys = append(keys, string(kv.Key))
	}
	return keys, err
}
