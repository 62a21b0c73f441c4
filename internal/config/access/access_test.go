package access

import (
	"errors"
	"net/netip"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestAUsersRightsComeFromTheirNameAndTheirGroups(t *testing.T) {
	policy := Policy{
		Admins:  []string{"root", "group:sre"},
		Members: map[string][]string{"search": {"ann", "group:finders"}, "payments": {"ann", "bob"}, "lobby": {Everyone}},
	}
	for _, test := range []struct {
		name    string
		groups  []string
		teams   []string
		isAdmin bool
	}{
		{"ann", nil, []string{"lobby", "payments", "search"}, false},
		{"Ann", nil, []string{"lobby"}, false},
		{"bob", []string{"finders"}, []string{"lobby", "payments", "search"}, false},
		{"root", nil, []string{"lobby"}, true},
		{"eve", []string{"sre"}, []string{"lobby"}, true},
		// Neither a name nor a group can pass for the other.
		{"group:sre", nil, []string{"lobby"}, false},
		{"sre", []string{"root", "ann"}, []string{"lobby"}, false},
	} {
		u := policy.User(test.name, test.groups)
		if u.Name != test.name || !slices.Equal(u.Teams, test.teams) || u.IsAdmin != test.isAdmin {
			t.Errorf("%s in %q is %+v", test.name, test.groups, u)
		}
	}
	if u := (Policy{}).User("ann", []string{"sre"}); u.IsAdmin || u.Teams == nil || len(u.Teams) > 0 {
		t.Errorf("with no policy, a user is %#v", u)
	}
}

func TestOnlyAnAdminActsBeyondTheirTeams(t *testing.T) {
	member := User{Name: "ann", Teams: []string{"payments", "search"}}
	for team, want := range map[string]bool{"search": true, "media": false, "": false} {
		if member.MayActFor(team) != want || !(User{IsAdmin: true}).MayActFor(team) {
			t.Errorf("the wrong people may act for %q", team)
		}
	}
	if why := member.Beyond("that incident").Error(); !strings.HasPrefix(why, "that incident is beyond the groups of payments and search") {
		t.Errorf("a member is told: %s", why)
	}
	if why := (User{Name: "eve"}).Beyond("that incident").Error(); !strings.HasPrefix(why, `"eve" is in no team`) {
		t.Errorf("a stranger is told: %s", why)
	}
}

func TestAProxyIsTrustedAtItsAddressesHoweverTheyAreWritten(t *testing.T) {
	proxy := Proxy{Trusted: []netip.Prefix{netip.MustParsePrefix("192.0.2.0/28"), netip.MustParsePrefix("2001:db8::/64")}}
	for text, want := range map[string]bool{
		"192.0.2.15": true, "::ffff:192.0.2.1": true, "2001:db8::1%eth0": true, "192.0.2.16": false, "127.0.0.1": false,
	} {
		if addr := netip.MustParseAddr(text); proxy.Trusts(addr) != want || (Proxy{}).Trusts(addr) {
			t.Errorf("%s should be trusted: %t", text, want)
		}
	}
	if proxy.Trusts(netip.Addr{}) {
		t.Error("an address that is not valid is trusted")
	}
}

func TestASilenceMayLastUpToTheLimit(t *testing.T) {
	limited := Policy{LongestSilence: time.Hour}
	if err := errors.Join(limited.CheckLength(time.Hour), Policy{}.CheckLength(1000*time.Hour)); err != nil {
		t.Error(err)
	}
	refusal, isRefused := errors.AsType[Refusal](limited.CheckLength(time.Hour + time.Second))
	if !isRefused || !strings.Contains(refusal.Error(), "at most 1h") {
		t.Errorf("one that is a second longer gets %q", refusal)
	}
}
