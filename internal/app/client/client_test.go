package client

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"lagwatch/internal/api/web"
	"lagwatch/internal/app/option"
)

const goodAnswer = `{"at":"2026-01-31T03:00:00Z"}`

func serve(t *testing.T, handler http.HandlerFunc) *httptest.Server {
	server := httptest.NewServer(handler)
	t.Cleanup(server.Close)
	return server
}

func TestEachAnswerThatIsNoGoodSaysWhy(t *testing.T) {
	for _, c := range []struct {
		status     int
		body, want string
	}{
		{http.StatusNotFound, `{"error":"no such silence"}`, "no such silence"},
		{http.StatusUnauthorized, "Unauthorized", "wants a password"},
		{http.StatusOK, "<html>", "not as lagwatch does"},
		{http.StatusOK, "{}", "not as lagwatch does"},
	} {
		server := serve(t, func(w http.ResponseWriter, _ *http.Request) {
			w.WriteHeader(c.status)
			fmt.Fprint(w, c.body)
		})
		if _, err := (Client{Server: server.URL}).Silences(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%d %s gives %v, want %q", c.status, c.body, err, c.want)
		}
	}
}

func TestAServerThatIsNoURLIsAWrongOption(t *testing.T) {
	if _, err := (Client{Server: "ftp://127.0.0.1"}).Silences(t.Context()); !errors.As(err, &option.Error{}) {
		t.Errorf("got %v", err)
	}
}

func TestATokenGoesOnlyToTheServerThatMadeIt(t *testing.T) {
	path := filepath.Join(t.TempDir(), TokenFileName)
	wantsToken := func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get(web.TokenHeader) == "5ECRET" {
			fmt.Fprint(w, goodAnswer)
			return
		}
		w.Header().Set(web.TokenFileHeader, url.PathEscape(path))
		fmt.Fprint(w, `{"error":"it needs the token"}`)
	}
	maker, other := serve(t, wantsToken), serve(t, wantsToken)
	content, _ := json.Marshal(OwnToken{Token: "5ECRET", Listen: netip.MustParseAddrPort(maker.Listener.Addr().String())})
	if err := os.WriteFile(path, content, 0o600); err != nil {
		t.Fatal(err)
	}
	redirecting := serve(t, func(w http.ResponseWriter, r *http.Request) {
		http.Redirect(w, r, other.URL, http.StatusTemporaryRedirect)
	})

	if err := (Client{Server: maker.URL}).ExpireSilence(t.Context(), "a"); err != nil {
		t.Errorf("its maker answers %v", err)
	}
	for _, c := range []Client{{Server: other.URL}, {Server: redirecting.URL, Token: option.Secret{Value: "5ECRET"}}} {
		if err := c.ExpireSilence(t.Context(), "a"); !errors.As(err, new(refusal)) {
			t.Errorf("by way of %s, another server answers %v", c.Server, err)
		}
	}
}
