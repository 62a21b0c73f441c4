package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// TokenHeader carries the API token when the Authorization header is in use, as it is for a proxy's basic auth.
const TokenHeader = "X-Lagwatch-Token"

var crossOrigin = http.NewCrossOriginProtection()

// authorise lets anybody read, and decides who may change anything.
func (s *Server) authorise(r *http.Request) error {
	switch {
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		return nil
	case crossOrigin.Check(r) != nil:
		return statusError{http.StatusForbidden, "requests from other sites may change nothing"}
	case s.Token != "" && !hasToken(r, s.Token):
		return statusError{http.StatusUnauthorized, "this needs lagwatch's API token, as a bearer token or with --api-token"}
	case s.Token != "":
		return nil
	// The Host is checked too, because a hostile site can point its own name at 127.0.0.1.
	case s.Loopback && isLoopbackName(r.Host):
		return nil
	default:
		return statusError{http.StatusForbidden, "changes from beyond loopback need a token; start lagwatch with --api-token-file"}
	}
}

// hasToken compares hashes in constant time, so that its timing gives away neither the token nor its length.
func hasToken(r *http.Request, token string) bool {
	given, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
	if !isBearer {
		given = r.Header.Get(TokenHeader)
	}
	got := sha256.Sum256([]byte(given))
	want := sha256.Sum256([]byte(token))
	return subtle.ConstantTimeCompare(got[:], want[:]) == 1
}

func isLoopbackName(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && addr.IsLoopback())
}
