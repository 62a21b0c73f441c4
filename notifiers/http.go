package notifiers

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const (
	sendTimeout   = 10 * time.Second
	maxRetryAfter = time.Hour
	maxURL        = 8192
	maxAnswer     = 1 << 20 // of which the rest is not read
)

// ErrRejected marks a failure that sending the same message again would not cure.
var ErrRejected = errors.New("the receiver rejected the message")

// A secret is a credential. It is a function so that no way of printing it shows it.
type secret func() string

func hide(text string) secret {
	text = strings.TrimSpace(text) // as read from a file, it ends in a newline
	return func() string { return text }
}

func parseSecretURL(raw string) (secret, error) {
	hidden := hide(raw)
	u, err := url.Parse(hidden())
	if err != nil || len(raw) > maxURL || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, fmt.Errorf("not a web address; give one that starts with https:// or http://, of at most %d bytes", maxURL)
	}
	return hidden, nil
}

// withoutURL strips the address that net/http puts in its errors.
func withoutURL(err error) error {
	var failed *url.Error
	if !errors.As(err, &failed) {
		return err
	}
	if failed.Timeout() {
		return fmt.Errorf("no answer within %s", sendTimeout)
	}
	if strings.Contains(failed.Err.Error(), "malformed") { // which quotes the answer, and that may echo the request
		return errors.New("it does not answer in HTTP; check the address")
	}
	return failed.Err
}

// An Access is how an HTTP receiver is to be trusted, and how it knows lagwatch. All of it is optional.
type Access struct {
	BearerToken        string
	Username, Password string
	Headers            map[string]string
	TLS                *tls.Config
}

func (a Access) client() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = workers
	transport.TLSClientConfig = a.TLS
	return &http.Client{Timeout: sendTimeout, Transport: statusChecker{transport, func(req *http.Request) {
		req.Header.Set("User-Agent", "lagwatch")
		for name, value := range a.Headers {
			req.Header.Set(name, strings.TrimSpace(value))
		}
		if a.BearerToken != "" {
			req.Header.Set("Authorization", "Bearer "+strings.TrimSpace(a.BearerToken))
		} else if a.Username != "" {
			req.SetBasicAuth(a.Username, a.Password)
		}
	}}}
}

// postJSON gives the body of a 2xx answer. No error holds the address.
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

// A statusChecker turns any answer but 2xx into an error. It sits below slack-go, which
// would drop the body and Retry-After, and below redirects, which turn a POST into a GET.
type statusChecker struct {
	next http.RoundTripper
	sign func(*http.Request)
}

// errorWord is how Slack names a fault. Any other body is left out, as it may echo a secret.
var errorWord = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,6}$`)

func (c statusChecker) RoundTrip(req *http.Request) (*http.Response, error) {
	req = req.Clone(req.Context())
	c.sign(req)
	resp, err := c.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, maxAnswer)) // the status decides
	_ = resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		resp.Body = io.NopCloser(bytes.NewReader(body))
		return resp, nil
	}
	refused := refuseByStatus(resp.StatusCode)
	refused.retryAfter = parseRetryAfter(resp.Header.Get("Retry-After"))
	if word := strings.TrimSpace(string(body)); errorWord.MatchString(word) && !strings.Contains(fmt.Sprint(req.URL, req.Header), word) {
		refused.text += " " + word
	}
	return nil, refused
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

// A class says what could cure a refusal.
type class uint8

const (
	passing       class = iota // time
	needsOperator              // a new token or address, after which the same message will do
	badMessage                 // nothing
)

// A refusal is a receiver's answer, if it is not a success.
type refusal struct {
	class      class
	text, cure string
	retryAfter time.Duration
}

func refuseByStatus(status int) *refusal {
	r := &refusal{text: strings.TrimSpace(fmt.Sprintf("HTTP %d %s", status, http.StatusText(status)))}
	switch {
	case status == http.StatusRequestTimeout || status == http.StatusTooManyRequests || status >= 500:
	case status/100 == 3:
		r.class = needsOperator
		r.cure = "redirects are not followed, so give the final address"
	case status == http.StatusUnauthorized || status == http.StatusForbidden || status == http.StatusNotFound || status == http.StatusGone:
		r.class = needsOperator
		r.cure = "check the address and credentials, and that the receiver is still active"
	default:
		r.class = badMessage
		r.cure = "check that the receiver takes this format, and the key if it needs one"
	}
	return r
}

func (r *refusal) Error() string { return strings.TrimSuffix(r.text+"; "+r.cure, "; ") }

func (r *refusal) Is(target error) bool { return target == ErrRejected && r.class == badMessage }
