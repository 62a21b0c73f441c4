package web

import (
	"net/http"
	"net/http/httptest"
	"net/netip"
	"strings"
	"testing"

	"lagwatch/internal/config/access"
)

func TestANameCountsOnlyIfSomethingVouchesForIt(t *testing.T) {
	named := access.Policy{NamesSuffice: true, Admins: []string{"lead"}, Proxy: access.Proxy{
		UserHeader: "X-User", Trusted: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/24")},
	}}
	const basic = "Authorization: Basic bGVhZDp4" // lead, with any password
	for _, test := range []struct {
		policy          access.Policy
		checksPasswords bool
		from, headers   string
		want            string
	}{
		{named, false, "192.0.2.1:1", "X-User: lead", `"author":"lead"`},
		{named, false, "[::ffff:192.0.2.1]:1", "X-User: lead", `"author":"lead"`},
		{named, false, "198.51.100.1:1", "X-User: lead", "needs lagwatch's API token"},
		{named, false, "192.0.2.1:1", "X-User: lead|X-User: visitor", "needs lagwatch's API token"},
		{named, false, "127.0.0.1:1", "Accept: */*", "needs lagwatch's API token"},
		{named, false, "127.0.0.1:1", basic, "needs lagwatch's API token"},
		{named, true, "127.0.0.1:1", basic, `"author":"lead"`},
		{access.Policy{}, false, "127.0.0.1:1", basic + "|" + TokenHeader + ": t0ken", `"author":"ops"`},
		{access.Policy{}, true, "127.0.0.1:1", basic + "|" + TokenHeader + ": t0ken", `"author":"ops, signed in as lead"`},
		{access.Policy{}, true, "127.0.0.1:1", basic, "needs lagwatch's API token"},
	} {
		s, w := newSite(t), httptest.NewRecorder()
		s.Clusters.SetTeams(nil, test.policy)
		s.ChecksPasswords = func() bool { return test.checksPasswords }
		r := httptest.NewRequest(http.MethodPost, "http://127.0.0.1:9740/api/v1/silences", strings.NewReader(aSilence))
		r.RemoteAddr = test.from
		for header := range strings.SplitSeq(test.headers, "|") {
			name, value, _ := strings.Cut(header, ": ")
			r.Header.Add(name, value)
		}
		s.ServeHTTP(w, r)
		if !strings.Contains(w.Body.String(), test.want) {
			t.Errorf("%+v: %d %s", test, w.Code, w.Body)
		}
	}
}
