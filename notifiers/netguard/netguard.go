// Package netguard keeps a team's receivers away from the addresses that trust whoever is on lagwatch's machine.
package netguard

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"
	"syscall"

	"lagwatch/notifiers"
)

// ErrRefused does not name the address, since a receiver's URL is a secret.
var ErrRefused error = &notifiers.Error{
	Class: notifiers.NeedsOperator,
	Text:  "a team's receiver may not call a loopback or link-local address",
	Hint:  "give another, or ask the platform to list it under team_receivers.allow",
}

// metadataServices are those of the clouds that are not at a link-local address.
var metadataServices = []netip.Addr{
	netip.MustParseAddr("fd00:ec2::254"), netip.MustParseAddr("fd20:ce::254"), netip.MustParseAddr("100.100.100.200"),
}

// A Guard decides where connections may go. A nil Guard lets them go anywhere.
type Guard struct {
	Allow []netip.Prefix // exceptions
}

func (g *Guard) check(addr netip.Addr) error {
	addr = addr.Unmap().WithZone("")
	isLocal := addr.IsLoopback() || addr.IsUnspecified() || addr.IsLinkLocalUnicast() || slices.Contains(metadataServices, addr)
	if g == nil || !isLocal || slices.ContainsFunc(g.Allow, func(allowed netip.Prefix) bool { return allowed.Contains(addr) }) {
		return nil
	}
	return ErrRefused
}

// CheckHost refuses a host that is local by its very name. It looks nothing up, so it serves for checking a file.
func (g *Guard) CheckHost(host string) error {
	if strings.EqualFold(host, "localhost") {
		host = "127.0.0.1"
	}
	if addr, err := netip.ParseAddr(host); err == nil {
		return g.check(addr)
	}
	return nil
}

// DialContext checks each address just before it connects, so it makes no difference what name led there.
func (g *Guard) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	dialer := net.Dialer{Control: func(_, resolved string, _ syscall.RawConn) error {
		to, _ := netip.ParseAddrPort(resolved) // it is empty only for this machine, which is then refused
		if !to.IsValid() {
			return g.check(netip.IPv4Unspecified())
		}
		return g.check(to.Addr())
	}}
	conn, err := dialer.DialContext(ctx, network, address)
	if errors.Is(err, ErrRefused) {
		return nil, ErrRefused
	}
	return conn, err
}

// Proxy gives the environment's proxy for a request, or nil. A proxy connects for us, so the host is checked here,
// as far as this machine can resolve it.
func (g *Guard) Proxy(req *http.Request) (*url.URL, error) {
	proxy, err := http.ProxyFromEnvironment(req)
	if proxy == nil || g == nil {
		return proxy, err
	}
	addrs, _ := net.DefaultResolver.LookupNetIP(req.Context(), "ip", req.URL.Hostname()) // only the proxy may know the name
	if slices.ContainsFunc(addrs, func(addr netip.Addr) bool { return g.check(addr) != nil }) {
		return nil, ErrRefused
	}
	return proxy, nil
}

// Transport gives a guarded copy of a transport. The environment's proxy may itself be on loopback.
func (g *Guard) Transport(base *http.Transport) http.RoundTripper {
	if g == nil {
		return base
	}
	t := transport{direct: base.Clone(), proxied: base.Clone()}
	t.direct.DialContext = g.DialContext
	t.proxied.Proxy = g.Proxy
	return t
}

type transport struct{ direct, proxied *http.Transport }

func (t transport) RoundTrip(req *http.Request) (*http.Response, error) {
	if proxy, _ := http.ProxyFromEnvironment(req); proxy != nil {
		return t.proxied.RoundTrip(req)
	}
	return t.direct.RoundTrip(req)
}
