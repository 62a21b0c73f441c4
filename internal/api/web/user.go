package web

import (
	"cmp"
	"fmt"
	"net/http"
	"net/netip"
	"strings"

	"lagwatch/internal/config/access"
	"lagwatch/internal/text/human"
)

const maxUserName = 64 // characters

// userOf says who has made a request. Without a section on access in the config, a name is only recorded, and whoever
// may change anything may change everything.
func (s *Server) userOf(r *http.Request) access.User {
	policy := s.Clusters.AccessPolicy()
	name, groups := s.signedIn(r, policy.Proxy)
	u := access.User{Teams: []string{}}
	if name != "" {
		u = policy.User(name, groups)
	}
	u.IsAdmin = u.IsAdmin || !policy.NamesSuffice || hasToken(r, s.Token)
	return u
}

// signedIn gives a name that something has vouched for, or "".
func (s *Server) signedIn(r *http.Request, proxy access.Proxy) (name string, groups []string) {
	from, _ := netip.ParseAddrPort(r.RemoteAddr) // no proxy is trusted at an address that is not valid
	// Of two names, one would be the client's own, which the proxy has failed to remove.
	if names := r.Header.Values(proxy.UserHeader); len(names) == 1 && names[0] != "" && proxy.Trusts(from.Addr()) {
		for group := range strings.SplitSeq(strings.Join(r.Header.Values(proxy.GroupsHeader), ","), ",") {
			groups = append(groups, strings.TrimSpace(group))
		}
		return names[0], groups
	}
	if name, _, isGiven := r.BasicAuth(); isGiven && s.ChecksPasswords != nil && s.ChecksPasswords() {
		return name, nil
	}
	return "", nil
}

// authorOf gives the name to record for a change, in whose body some author was typed.
func (s *Server) authorOf(r *http.Request, typed string) string {
	name := human.Shorten(human.Printable(s.userOf(r).Name), maxUserName)
	switch {
	case name == "":
		return typed
	case s.Clusters.AccessPolicy().NamesSuffice || cmp.Or(typed, name) == name:
		return name
	default: // the name may be one that a whole team shares
		return fmt.Sprintf("%s, signed in as %s", typed, name)
	}
}
