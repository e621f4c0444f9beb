// Package cloud is a client of the object storage API.
package cloud

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"time"
)

// Client calls the API at URL.
type Client struct{ URL, Token string }

// Bucket is a place for objects. The cloud chooses its ID.
type Bucket struct {
	ID    string `json:"id,omitempty"`
	Name  string `json:"name"`
	Owner string `json:"owner"`
}

// Create makes a bucket. With a key, it makes at most one for that key.
func (c *Client) Create(ctx context.Context, bucket Bucket, key string) (Bucket, error) {
	body, err := json.Marshal(bucket)
	if err == nil {
		err = c.call(ctx, http.MethodPost, "/buckets", key, body, &bucket)
	}
	return bucket, err
}

// List returns an owner's buckets.
func (c *Client) List(ctx context.Context, owner string) (buckets []Bucket, err error) {
	err = c.call(ctx, http.MethodGet, "/buckets?owner="+url.QueryEscape(owner), "", nil, &buckets)
	return buckets, err
}

// Delete removes a bucket, if it is there.
func (c *Client) Delete(ctx context.Context, id string) error {
	return c.call(ctx, http.MethodDelete, "/buckets/"+url.PathEscape(id), "", nil, &struct{}{})
}

func (c *Client) call(ctx context.Context, method, path, key string, body []byte, reply any) error {
	ctx, cancel := context.WithTimeout(ctx, 10*time.Second)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, method, c.URL+path, bytes.NewReader(body))
	if err != nil {
		return err
	}
	request.Header.Set("Authorization", "Bearer "+c.Token)
	if key != "" {
		request.Header.Set("Idempotency-Key", key)
	}
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	if response.StatusCode >= http.StatusMultipleChoices {
		return fmt.Errorf("%s %s: %s", method, path, response.Status)
	}
	return json.NewDecoder(response.Body).Decode(reply)
}
