package binaries

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"os"
	"time"

	"github.com/hashicorp/go-retryablehttp"
)

// patience is how long a download waits. The zero value has the defaults.
type patience struct {
	// silence ends a try in which no byte arrives. A slow one may take any time.
	silence time.Duration
	// pause follows the first failed try, and doubles.
	pause time.Duration
}

func newClient(p patience) *retryablehttp.Client {
	silence, pause := cmp.Or(p.silence, 20*time.Second), cmp.Or(p.pause, 250*time.Millisecond)
	dialer := net.Dialer{Timeout: 10 * time.Second}
	transport := &http.Transport{
		Proxy: http.ProxyFromEnvironment,
		// The checksum is of the bytes as they are published.
		DisableCompression: true,
		DialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := dialer.DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return impatientConn{conn, silence}, nil
		},
	}
	return &retryablehttp.Client{
		HTTPClient: &http.Client{Transport: transport},
		RetryMax:   3, RetryWaitMin: pause, RetryWaitMax: 10 * time.Second,
		// Unlike the default, this one does not wait for as long as a Retry-After may ask.
		Backoff: func(least, most time.Duration, try int, response *http.Response) time.Duration {
			return min(retryablehttp.DefaultBackoff(least, most, try, response), most)
		},
		CheckRetry:   worthRetrying,
		ErrorHandler: retryablehttp.PassthroughErrorHandler,
	}
}

// worthRetrying spares a machine with no network the same wait again and again.
func worthRetrying(ctx context.Context, response *http.Response, err error) (bool, error) {
	if failure, ok := errors.AsType[*net.OpError](err); ok && (failure.Op == "dial" || failure.Op == "proxyconnect") && failure.Timeout() {
		return false, nil
	}
	return retryablehttp.DefaultRetryPolicy(ctx, response, err)
}

// impatientConn fails a read that gets nothing for too long.
type impatientConn struct {
	net.Conn
	silence time.Duration
}

func (c impatientConn) Read(p []byte) (int, error) {
	if err := c.SetReadDeadline(time.Now().Add(c.silence)); err != nil {
		return 0, err
	}
	return c.Conn.Read(p)
}

// get passes each successful response to read, and tries again if that fails.
// read may change the headers of the next try.
func get(ctx context.Context, client *retryablehttp.Client, address *url.URL, read func(response *http.Response, next http.Header) error) error {
	request, err := retryablehttp.NewRequestWithContext(ctx, http.MethodGet, address.String(), nil)
	if err != nil {
		return err
	}
	succeeded := func(response *http.Response) bool {
		return response.StatusCode == http.StatusOK || response.StatusCode == http.StatusPartialContent
	}
	request.SetResponseHandler(func(response *http.Response) error {
		defer response.Body.Close()
		if !succeeded(response) {
			return nil
		}
		request.Header = request.Header.Clone() // The transport may still read the last try's.
		return read(response, request.Header)
	})
	response, err := client.Do(request)
	if response != nil {
		defer response.Body.Close()
	}
	if failure, ok := errors.AsType[*url.Error](err); ok {
		err = failure.Err // Its URL may be a redirect's, with a long signature.
	}
	if err != nil {
		return fmt.Errorf("%s: %w", address.Redacted(), err)
	}
	if !succeeded(response) {
		return fmt.Errorf("%s: %d %s", address.Redacted(), response.StatusCode, http.StatusText(response.StatusCode))
	}
	return nil
}

// fetchText returns a small file, or the first MiB of a large one.
func fetchText(ctx context.Context, client *retryablehttp.Client, address *url.URL) (string, error) {
	var text []byte
	err := get(ctx, client, address, func(response *http.Response, _ http.Header) (err error) {
		text, err = io.ReadAll(io.LimitReader(response.Body, 1<<20))
		return err
	})
	return string(text), err
}

// fetchFile fills the start of file, and returns how much of it. A try that
// follows one which was cut off asks for the rest alone.
func fetchFile(ctx context.Context, client *retryablehttp.Client, address *url.URL, file *os.File, progress *transfer) (int64, error) {
	err := get(ctx, client, address, func(response *http.Response, next http.Header) error {
		if response.StatusCode == http.StatusOK {
			progress.received.Store(0)
			progress.size.Store(response.ContentLength)
		}
		_, err := io.Copy(io.MultiWriter(io.NewOffsetWriter(file, progress.received.Load()), progress), response.Body)
		next.Del("Range")
		if received := progress.received.Load(); received < progress.size.Load() {
			next.Set("Range", fmt.Sprintf("bytes=%d-", received))
			return cmp.Or(err, io.ErrUnexpectedEOF)
		}
		return err
	})
	return progress.received.Load(), err
}
