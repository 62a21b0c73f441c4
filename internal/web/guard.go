package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"slices"
	"strings"

	"lagwatch/internal/access"
)

// TokenHeader carries the API token when the Authorization header is in use, as it is for a proxy's basic auth.
const TokenHeader = "X-Lagwatch-Token"

// pageHeader carries the origin of the dashboard's page. A browser lets no other site add a header to a request.
const pageHeader = "X-Lagwatch-Page"

// proxyHeaders are those that a proxy adds.
var proxyHeaders = []string{"Forwarded", "X-Forwarded-For", "X-Forwarded-Host", "X-Real-Ip", "Via"}

var crossOrigin = http.NewCrossOriginProtection()

// authorise lets anybody read, and decides who may change anything.
func (s *Server) authorise(r *http.Request) error {
	namesSuffice := s.Clusters.AccessPolicy().NamesSuffice
	switch {
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		return nil
	case s.isCrossSite(r):
		return statusError{http.StatusForbidden, "requests from other sites may change nothing"}
	case r.Header[access.TeamHeader] != nil:
		return statusError{http.StatusForbidden, "a team's webhook may change nothing"}
	case namesSuffice && s.userOf(r).Name != "":
		return nil
	case namesSuffice && s.Token == "":
		return statusError{http.StatusForbidden, "only a user who has signed in may change anything, through basic auth or the trusted proxy"}
	case s.Token == "" && s.Loopback && isLocal(r):
		return nil
	case s.Token == "":
		return statusError{http.StatusForbidden,
			"changes from beyond loopback, or through a proxy, need a token; start lagwatch with --api-token-file"}
	case givenToken(r) == "":
		return statusError{http.StatusUnauthorized, "this needs lagwatch's API token, as a bearer token or with --api-token"}
	case !hasToken(r, s.Token):
		return statusError{http.StatusUnauthorized, "that is not lagwatch's API token; give the one that lagwatch was started with"}
	default:
		return nil
	}
}

// isCrossSite allows for a proxy that rewrites Host. Over plain HTTP a browser does not say whether a request is
// cross-site, and the request's Origin then differs from its Host even when it comes from the dashboard.
func (s *Server) isCrossSite(r *http.Request) bool {
	if crossOrigin.Check(r) == nil {
		return false
	}
	if browserSaysSo := r.Header.Get("Sec-Fetch-Site") != ""; browserSaysSo {
		return true
	}
	origin := r.Header.Get("Origin")
	isExternalURL := strings.HasPrefix(s.ExternalURL+"/", origin+"/") && strings.Contains(origin, "://")
	return !isExternalURL && origin != r.Header.Get(pageHeader)
}

// isLocal reports whether a request that came in on loopback also began on this machine.
func isLocal(r *http.Request) bool {
	if slices.ContainsFunc(proxyHeaders, func(name string) bool { return r.Header[name] != nil }) {
		return false
	}
	if !r.ProtoAtLeast(1, 1) { // nginx adds no header unless it is told to, but by default it speaks HTTP/1.0
		return false
	}
	origin, err := url.Parse(r.Header.Get("Origin"))
	if err != nil || (origin.Host != "" && !isLoopbackName(origin.Host)) {
		return false
	}
	return isLoopbackName(r.Host) // a hostile site can point its own name at 127.0.0.1
}

func givenToken(r *http.Request) string {
	if token, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer "); isBearer {
		return token
	}
	return r.Header.Get(TokenHeader)
}

// hasToken compares hashes in constant time, so that its timing gives away neither the token nor its length.
func hasToken(r *http.Request, token string) bool {
	got := sha256.Sum256([]byte(givenToken(r)))
	want := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func isLoopbackName(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && addr.IsLoopback())
}
