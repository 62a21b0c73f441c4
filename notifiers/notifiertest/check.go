package notifiertest

import (
	"bytes"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"lagwatch/notifiers"
)

var update = flag.Bool("update", false, "rewrite the files in testdata")

// TheSecret is what an [Opener] gives as every credential.
const TheSecret = "very_secret"

// An Opener makes a receiver that sends to an address.
type Opener func(address string) (notifiers.Receiver, error)

// CheckHTTP runs all the checks of a notifier that speaks HTTP.
func CheckHTTP(t *testing.T, open Opener) {
	CheckAddresses(t, open)
	CheckAnswers(t, open)
	checkNamesCluster(t, open)

	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		if body, err := io.ReadAll(r.Body); err == nil {
			t.Errorf("this was sent, though it was withdrawn: %s", body)
		}
	}))
	defer server.Close()
	for checks := range int32(2) { // it must ask its gate before and after it connects
		n, _ := open(server.URL)
		if n.Notify(t.Context(), WantedFor(checks), NewMessage("g", notifiers.Closed, "-C")) == nil {
			t.Error("a withdrawn message gave no error")
		}
	}
}

func checkNamesCluster(t *testing.T, open Opener) {
	const want = "[prod] g is behind"
	var naming atomic.Int32
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		form := r.FormValue("text")
		if body, _ := io.ReadAll(r.Body); strings.Contains(form+string(body), want) {
			naming.Add(1)
		}
	}))
	defer server.Close()
	for _, form := range []notifiers.Form{notifiers.FullForm, notifiers.BareForm} {
		m := NewMessage("g", notifiers.Opened, "+C")
		m.ManyClusters = true
		n, _ := open(server.URL)
		_ = n.Notify(t.Context(), notifiers.NoGate{}, m.InForm(form)) // some services must say more than 200
		if naming.Swap(0) == 0 {
			t.Errorf("in form %d, it does not say %q", form, want)
		}
	}
}

// CheckAddresses checks that a bad address is refused, and not revealed.
func CheckAddresses(t *testing.T, open Opener) {
	for _, bad := range []string{"", TheSecret, "ftp://host/" + TheSecret, "https://host/%zz" + TheSecret, "https:///" + TheSecret} {
		if _, err := open(bad); err == nil || strings.Contains(err.Error(), TheSecret) {
			t.Errorf("at %q: %v", bad, err)
		}
	}
}

// CheckAnswers checks that each answer in HTTP is classed, and that neither its error nor the notifier reveals a secret.
func CheckAnswers(t *testing.T, open Opener) {
	for _, test := range []struct {
		status           int
		retryAfter, body string
		want             string
		rejected         bool
		wait             time.Duration
	}{
		{status: 429, retryAfter: "7", want: "HTTP 429", wait: 7 * time.Second},
		{status: 429, retryAfter: "999999", want: "HTTP 429", wait: time.Hour},
		{status: 503, retryAfter: "Fri, 31 Dec 2100 23:59:59 GMT", want: "HTTP 503", wait: time.Hour},
		{status: 429, retryAfter: "soon", want: "HTTP 429"},
		{status: 408, want: "HTTP 408"},
		{status: 404, body: "no_service", want: "HTTP 404 Not Found no_service; check the address"},
		{status: 404, body: "Cannot POST /" + TheSecret, want: "HTTP 404"},
		{status: 400, body: "bad key " + TheSecret, want: "HTTP 400", rejected: true},
		{status: 403, body: TheSecret, want: "HTTP 403"},
		{status: 302, want: "redirects are not followed"},
		{want: "EOF"}, // it hangs up
	} {
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
			if test.status == 0 {
				panic(http.ErrAbortHandler)
			}
			w.Header().Set("Retry-After", test.retryAfter)
			w.Header().Set("Location", "/moved/"+TheSecret)
			w.WriteHeader(test.status)
			_, _ = io.WriteString(w, test.body)
		}))
		n, _ := open(server.URL + "/" + TheSecret + "?token=" + TheSecret)
		err := n.Notify(t.Context(), notifiers.NoGate{}, NewMessage("g", notifiers.Opened, "+W"))
		server.Close()
		refused := &notifiers.Error{}
		errors.As(err, &refused)
		said := fmt.Sprintf("%v %+v %#[2]v", err, n.Notifier)
		if err == nil || !strings.Contains(said, test.want) || strings.Contains(said, TheSecret) ||
			errors.Is(err, notifiers.ErrRejected) != test.rejected || refused.RetryAfter != test.wait {
			t.Errorf("on %+v: %s; wait %v", test, said, refused.RetryAfter)
		}
	}
}

type countingGate struct {
	notifiers.NoGate
	checks atomic.Int32
}

// WantedFor lets a message pass so many checks.
func WantedFor(checks int32) notifiers.Gate {
	gate := &countingGate{}
	gate.checks.Store(checks)
	return gate
}

func (g *countingGate) StillWanted() error {
	if g.checks.Add(-1) < 0 {
		return notifiers.ErrWithdrawn
	}
	return nil
}

// Posted gives the indented JSON that a notifier posts for some messages.
func Posted(t *testing.T, open Opener, messages ...notifiers.Message) []byte {
	t.Helper()
	var out bytes.Buffer
	server := httptest.NewServer(http.HandlerFunc(func(_ http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		err := json.Indent(&out, append(body, '\n'), "", "  ")
		if err != nil || r.Method != http.MethodPost || r.Header.Get("Content-Type") != "application/json" {
			t.Errorf("%s with %v: %v", r.Method, r.Header, err)
		}
	}))
	defer server.Close()
	for _, m := range messages {
		n, err := open(server.URL + "\n")
		if err == nil {
			err = n.Notify(t.Context(), notifiers.NoGate{}, m)
		}
		if err != nil {
			t.Fatal(err)
		}
	}
	server.Close() // so that its writes have ended
	return out.Bytes()
}

// Golden compares with a file in testdata.
func Golden(t *testing.T, name string, got []byte) {
	t.Helper()
	path := filepath.Join("testdata", name)
	if *update {
		if err := os.WriteFile(path, got, 0o600); err != nil {
			t.Fatal(err)
		}
	}
	want, err := os.ReadFile(path)
	if diff := cmp.Diff(string(want), string(got)); err != nil || diff != "" {
		t.Errorf("%v; if this is meant, run the test with -update:\n%s", err, diff)
	}
}
