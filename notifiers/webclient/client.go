// Package webclient makes the HTTP requests of receivers. It asks a message's gate as each request leaves, classes the
// answers, and keeps addresses and credentials out of errors.
package webclient

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"maps"
	"net/http"
	"regexp"
	"strconv"
	"strings"
	"sync"
	"time"

	"lagwatch/notifiers"
	"lagwatch/notifiers/netguard"
)

const (
	sendTimeout   = 10 * time.Second
	maxRetryAfter = time.Hour
	maxIdle       = 4       // connections to one host, one for each of an outbox's workers
	maxResponse   = 1 << 20 // bytes; the rest of a response is not read
)

// An Access holds the credentials and TLS settings for an HTTP receiver. Every field is optional.
type Access struct {
	BearerToken        string
	Username, Password string
	Headers            map[string]string
	TLS                *tls.Config
	Guard              *netguard.Guard
}

// A Client keeps the connections to one service. Its errors never contain an address.
type Client struct {
	Transport  http.RoundTripper
	Timeout    time.Duration
	setHeaders func(*http.Request) // a function, so that printing the client cannot show credentials
}

// New makes a client that sends the credentials of access with every request.
func New(access Access) *Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = maxIdle
	transport.TLSClientConfig = access.TLS
	return &Client{Transport: access.Guard.Transport(transport), Timeout: sendTimeout, setHeaders: access.setHeaders}
}

// HTTP gives a client for the requests of one attempt. Pass its errors through [WithoutURL].
func (c *Client) HTTP(gate notifiers.Gate) *http.Client {
	return &http.Client{Timeout: c.Timeout, Transport: statusChecker{c, gate}}
}

func (a Access) setHeaders(req *http.Request) {
	req.Header.Set("User-Agent", "lagwatch")
	for name, value := range a.Headers {
		req.Header.Set(name, strings.TrimSpace(value))
	}
	if a.BearerToken != "" {
		req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(a.BearerToken))
	} else if a.Username != "" {
		req.SetBasicAuth(a.Username, a.Password)
	}
}

// PostJSON returns the body of a 2xx response. header may be nil.
func (c *Client) PostJSON(ctx context.Context, gate notifiers.Gate, address string, header http.Header, body []byte) ([]byte, error) {
	all := http.Header{"Content-Type": {"application/json"}}
	maps.Copy(all, header)
	return c.do(ctx, gate, http.MethodPost, address, all, bytes.NewReader(body))
}

// Get fails unless the response is a 2xx.
func (c *Client) Get(ctx context.Context, address string) error {
	_, err := c.do(ctx, notifiers.NoGate{}, http.MethodGet, address, http.Header{}, nil)
	return err
}

func (c *Client) do(ctx context.Context, gate notifiers.Gate, method, address string, header http.Header, body io.Reader) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, method, address, body)
	if err != nil {
		return nil, WithoutURL(err)
	}
	req.Header = header
	resp, err := c.HTTP(gate).Do(req)
	if err != nil {
		return nil, WithoutURL(err)
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

// A statusChecker turns any response but 2xx into a [notifiers.Error]. It is an [http.RoundTripper] so that it sees
// the response before slack-go, which would drop the body and Retry-After, and before net/http follows a redirect,
// which would turn a POST into a GET.
type statusChecker struct {
	*Client
	gate notifiers.Gate
}

// ErrorWord matches Slack's error codes, such as channel_not_found. No other response body is quoted in an
// error, since it may echo a secret.
var ErrorWord = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,6}$`)

func (c statusChecker) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := c.gate.StillWanted(); err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	c.setHeaders(req)
	if req.Body != nil {
		req.Body = &checkedBody{ReadCloser: req.Body, check: sync.OnceValue(c.gate.StillWanted)}
	}
	resp, err := c.Transport.RoundTrip(req)
	if err != nil {
		return nil, err
	}

	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxResponse)) // the status alone decides the outcome
	_ = resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, nil
	}

	refused := errorForStatus(resp.StatusCode)
	refused.RetryAfter = parseRetryAfter(resp.Header.Get("Retry-After"))
	word := strings.TrimSpace(string(body))
	if ErrorWord.MatchString(word) && !echoesRequest(word, req) {
		refused.Text += " " + word
		refused.Word = word
	}
	return nil, refused
}

// A checkedBody asks once more just before it is sent, since connecting can take seconds.
type checkedBody struct {
	io.ReadCloser
	check func() error // asks only at its first call
}

func (b *checkedBody) Read(p []byte) (int, error) {
	if err := b.check(); err != nil {
		return 0, err
	}
	return b.ReadCloser.Read(p)
}

// echoesRequest reports whether a word from a response is part of the request's URL or headers, and so may be a secret.
func echoesRequest(word string, req *http.Request) bool {
	return strings.Contains(fmt.Sprint(req.URL, req.Header), word)
}

func parseRetryAfter(header string) time.Duration {
	if seconds, err := strconv.ParseUint(header, 10, 32); err == nil {
		return min(time.Duration(seconds)*time.Second, maxRetryAfter)
	}
	if at, err := http.ParseTime(header); err == nil {
		return min(time.Until(at), maxRetryAfter)
	}
	return 0
}

func errorForStatus(status int) *notifiers.Error {
	e := &notifiers.Error{Status: status, Text: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))}
	switch {
	case status == http.StatusRequestTimeout, status == http.StatusTooManyRequests, status >= 500:
		e.Class = notifiers.Transient
	case status/100 == 3:
		e.Class = notifiers.NeedsOperator
		e.Hint = "redirects are not followed, so give the final address"
	case status == http.StatusUnauthorized, status == http.StatusForbidden,
		status == http.StatusNotFound, status == http.StatusGone:
		e.Class = notifiers.NeedsOperator
		e.Hint = "check the address and credentials, and that the receiver is still active"
	default:
		e.Class = notifiers.Rejected
		e.Hint = "check that the receiver takes this format, and the key if it needs one"
	}
	return e
}
