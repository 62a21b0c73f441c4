package web

import (
	"crypto/sha256"
	"crypto/subtle"
	"net/http"
	"net/netip"
	"net/url"
	"strings"
)

// TokenHeader carries the token where Authorization is taken, as by a proxy's basic auth.
const TokenHeader = "X-Lagwatch-Token"

var crossOrigin = http.NewCrossOriginProtection()

// authorise guards the routes that change anything.
func (s *Server) authorise(r *http.Request) error {
	switch {
	case r.Method == http.MethodGet || r.Method == http.MethodHead:
		return nil
	case crossOrigin.Check(r) != nil:
		return failure{http.StatusForbidden, "requests from other sites may change nothing"}
	case s.Token != "":
		given, isBearer := strings.CutPrefix(r.Header.Get("Authorization"), "Bearer ")
		if !isBearer {
			given = r.Header.Get(TokenHeader)
		}
		if got, want := sha256.Sum256([]byte(given)), sha256.Sum256([]byte(s.Token)); subtle.ConstantTimeCompare(got[:], want[:]) == 0 {
			return failure{http.StatusUnauthorized, "this needs lagwatch's API token, as a bearer token or with --api-token"}
		}
		return nil
	case !s.Loopback || !isLoopbackName(r.Host): // another name may be a site that has pointed itself at 127.0.0.1
		return failure{http.StatusForbidden, "changes from beyond loopback need a token; start lagwatch with --api-token-file"}
	default:
		return nil
	}
}

func isLoopbackName(hostPort string) bool {
	host := (&url.URL{Host: hostPort}).Hostname()
	addr, err := netip.ParseAddr(host)
	return host == "localhost" || (err == nil && addr.IsLoopback())
}
