package notifiers

import (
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
)

// ErrRejected marks a failure that sending the same message again would not cure.
var ErrRejected = errors.New("the receiver rejected the message")

// A secretURL is a credential. It is a function so that no way of printing it shows it.
type secretURL func() string

func parseSecretURL(raw string) (secretURL, error) {
	raw = strings.TrimSpace(raw) // as read from a file, it ends in a newline
	u, err := url.Parse(raw)
	if err != nil || len(raw) > maxURL || (u.Scheme != "http" && u.Scheme != "https") || u.Hostname() == "" {
		return nil, fmt.Errorf("not a web address; give one that starts with https:// or http://, of at most %d bytes", maxURL)
	}
	return func() string { return raw }, nil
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
	return failed.Err
}

func newHTTPClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = workers
	return &http.Client{Timeout: sendTimeout, Transport: statusChecker{transport}}
}

// A statusChecker turns any answer but 2xx into an error. It sits below slack-go, which
// would drop the body and Retry-After, and below redirects, which turn a POST into a GET.
type statusChecker struct{ next http.RoundTripper }

// errorWord is how Slack names a fault. Any other body is left out, as it may echo the URL.
var errorWord = regexp.MustCompile(`^[a-z]+(_[a-z]+){1,6}$`)

func (c statusChecker) RoundTrip(req *http.Request) (*http.Response, error) {
	resp, err := c.next.RoundTrip(req)
	if err != nil {
		return nil, err
	}
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // the status decides; reading lets the connection be reused
	_ = resp.Body.Close()
	if resp.StatusCode/100 == 2 {
		resp.Body = http.NoBody
		return resp, nil
	}
	refused := &statusError{status: resp.StatusCode, retryAfter: parseRetryAfter(resp.Header.Get("Retry-After"))}
	if word := strings.TrimSpace(string(body)); errorWord.MatchString(word) && !strings.Contains(req.URL.String(), word) {
		refused.word = word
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

type statusError struct {
	status     int
	word       string
	retryAfter time.Duration
}

func (e *statusError) Error() string {
	text := strings.TrimSpace(fmt.Sprintf("HTTP %d %s %s", e.status, http.StatusText(e.status), e.word))
	switch {
	case e.status/100 == 3:
		return text + "; redirects are not followed, so give the final address"
	case e.Is(ErrRejected):
		return text + "; check the address, and that the receiver is still active"
	default:
		return text
	}
}

func (e *statusError) Is(target error) bool {
	passing := e.status == http.StatusRequestTimeout || e.status == http.StatusTooManyRequests || e.status >= 500
	return target == ErrRejected && !passing
}
