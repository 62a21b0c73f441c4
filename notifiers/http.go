package notifiers

import (
	"bytes"
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"

	"lagwatch/notifiers/netguard"
)

const (
	sendTimeout   = 10 * time.Second
	maxRetryAfter = time.Hour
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

// parseURL is parseSecretURL for an address that the guard must allow.
func (a Access) parseURL(raw string) (secret, error) {
	address, err := parseSecretURL(raw)
	if err != nil {
		return nil, err
	}
	parsed, _ := url.Parse(address()) // it has just been parsed
	return address, a.Guard.CheckHost(parsed.Hostname())
}

func (a Access) client() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = workers
	transport.TLSClientConfig = a.TLS
	return &http.Client{Timeout: sendTimeout, Transport: statusChecker{next: a.Guard.Transport(transport), setHeaders: a.setHeaders}}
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

// postJSON returns the body of a 2xx response. Errors never contain the address.
func postJSON(ctx context.Context, client *http.Client, address string, header http.Header, body []byte) ([]byte, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, withoutURL(err)
	}
	if header != nil {
		req.Header = header
	}
	req.Header.Set("Content-Type", "application/json")

	resp, err := client.Do(req)
	if err != nil {
		return nil, withoutURL(err)
	}
	defer resp.Body.Close()
	return io.ReadAll(resp.Body)
}

// A statusChecker turns any response but 2xx into a [receiverError]. It is an [http.RoundTripper] so that it sees
// the response before slack-go, which would drop the body and Retry-After, and before net/http follows a redirect,
// which would turn a POST into a GET.
type statusChecker struct {
	next       http.RoundTripper
	setHeaders func(*http.Request) // a function, so that printing the client cannot show credentials
}

// errorWord matches Slack's error codes, such as channel_not_found. No other response body is quoted in an
// error, since it may echo a secret.
var errorWord = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,6}$`)

func (c statusChecker) RoundTrip(req *http.Request) (*http.Response, error) {
	if err := StillWanted(req.Context()); err != nil {
		return nil, err
	}
	req = req.Clone(req.Context())
	c.setHeaders(req)
	if req.Body != nil {
		req.Body = &checkedBody{ReadCloser: req.Body, check: func() error { return StillWanted(req.Context()) }}
	}
	resp, err := c.next.RoundTrip(req)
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
	refused.retryAfter = parseRetryAfter(resp.Header.Get("Retry-After"))
	word := strings.TrimSpace(string(body))
	if errorWord.MatchString(word) && !echoesRequest(word, req) {
		refused.text += " " + word
		refused.word = word
	}
	return nil, refused
}

// A checkedBody asks once more just before it is sent, since connecting can take seconds.
type checkedBody struct {
	io.ReadCloser
	check func() error // nil once it has passed
}

func (b *checkedBody) Read(p []byte) (int, error) {
	if b.check != nil {
		if err := b.check(); err != nil {
			return 0, err
		}
		b.check = nil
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
