package netguard

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"sync/atomic"
	"testing"
)

func TestWhichHostsAreRefused(t *testing.T) {
	guard := &Guard{Allow: []netip.Prefix{netip.MustParsePrefix("127.0.0.2/32")}}
	for host, isRefused := range map[string]bool{
		"127.0.0.1": true, "LOCALHOST": true, "::1": true, "::ffff:127.0.0.1": true, "0.0.0.0": true, "::": true,
		"169.254.169.254": true, "fe80::1%eth0": true, "fd00:ec2::254": true,
		"127.0.0.2": false, "10.0.0.1": false, "hooks.example.com": false,
	} {
		if err := guard.CheckHost(host); errors.Is(err, ErrRefused) != isRefused || (*Guard)(nil).CheckHost(host) != nil {
			t.Errorf("%s: %v", host, err)
		}
	}
}

func TestANameThatLeadsToLoopbackIsRefusedAsItConnects(t *testing.T) {
	var reached atomic.Bool
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { reached.Store(true) }))
	defer server.Close()
	for _, allow := range [][]netip.Prefix{nil, {netip.MustParsePrefix("127.0.0.0/8")}} {
		client := http.Client{Transport: (&Guard{Allow: allow}).Transport(&http.Transport{})}
		resp, err := client.Get(strings.Replace(server.URL, "127.0.0.1", "localhost", 1))
		if err == nil {
			_ = resp.Body.Close()
		}
		if isAllowed := allow != nil; reached.Load() != isAllowed || errors.Is(err, ErrRefused) == isAllowed {
			t.Errorf("with %v: %v", allow, err)
		}
	}
}
