// Package notifiertest has what the tests of all receivers share: messages, a stand-in for a service, and the checks
// that every notifier must pass.
package notifiertest

import (
	"net/http"
	"net/http/httptest"
	"regexp"
	"slices"
	"sync"
	"testing"
	"time"
)

// A Service runs in memory, so that its rate limits can be held to in scripted time.
type Service struct {
	T     *testing.T
	Serve http.HandlerFunc // it is called under the lock
	Log   []string         // of what Serve has taken

	sync.Mutex
	calls map[string][]time.Time
}

// RoundTrip implements [http.RoundTripper].
func (s *Service) RoundTrip(r *http.Request) (*http.Response, error) {
	s.Lock()
	defer s.Unlock()
	w := httptest.NewRecorder()
	s.Serve(w, r)
	return w.Result(), nil
}

// Limit counts a call, and fails the test if there are too many.
func (s *Service) Limit(method string, most int, within time.Duration) {
	if s.calls == nil {
		s.calls = map[string][]time.Time{}
	}
	s.calls[method] = append(slices.DeleteFunc(s.calls[method], func(at time.Time) bool { return time.Since(at) >= within }), time.Now())
	if len(s.calls[method]) > most {
		s.T.Errorf("more than %d of %s in %v", most, method, within)
	}
}

// Expect waits, matches each line of the log with a pattern, and empties the log.
func (s *Service) Expect(want ...string) {
	s.T.Helper()
	time.Sleep(10 * time.Minute)
	s.Lock()
	defer s.Unlock()
	if !slices.EqualFunc(s.Log, want, func(got, want string) bool { return regexp.MustCompile("(?s)" + want).MatchString(got) }) {
		s.T.Errorf("\n got %.600q\nwant %q", s.Log, want)
	}
	s.Log = nil
}
