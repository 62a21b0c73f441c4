// Package access says who a user is, and what they may do to silences and incidents.
//
// It checks no password. A name comes from something that has: the web config's basic auth, a trusted proxy, or Slack.
package access

import (
	"fmt"
	"net/netip"
	"slices"
	"strings"
	"time"

	"lagwatch/internal/text/human"
)

const (
	// GroupPrefix marks an entry of a list of users that stands for one of the proxy's groups of users.
	GroupPrefix = "group:"
	// Everyone stands for every named user.
	Everyone = "*"
	// TeamHeader is on every request of a team's webhook.
	TeamHeader = "X-Lagwatch-Team"
)

// A Policy is the platform's settings, and the teams' members. Its zero value gives a name no rights.
type Policy struct {
	NamesSuffice   bool // a named user needs no token
	Admins         []string
	Members        map[string][]string // by team
	LongestSilence time.Duration       // 0 for no limit
	Proxy          Proxy
}

// A Proxy signs users in, and passes their names on in headers.
type Proxy struct {
	UserHeader, GroupsHeader string
	Trusted                  []netip.Prefix
}

// Trusts reports whether a connection from an address may say who the user is.
func (p Proxy) Trusts(addr netip.Addr) bool {
	addr = addr.Unmap().WithZone("")
	return slices.ContainsFunc(p.Trusted, func(prefix netip.Prefix) bool { return prefix.Contains(addr) })
}

// A User is whoever asks for a change.
type User struct {
	Name    string   `json:"name"`  // empty if nothing has vouched for one
	Teams   []string `json:"teams"` // sorted
	IsAdmin bool     `json:"admin"` // they may act beyond their teams' groups
}

// User gives the rights of a named user, who is in some of the proxy's groups.
func (p Policy) User(name string, groups []string) User {
	isListed := func(list []string) bool {
		return slices.ContainsFunc(list, func(entry string) bool { return standsFor(entry, name, groups) })
	}
	u := User{Name: name, Teams: []string{}, IsAdmin: isListed(p.Admins)}
	for team, members := range p.Members {
		if isListed(members) {
			u.Teams = append(u.Teams, team)
		}
	}
	slices.Sort(u.Teams)
	return u
}

func standsFor(entry, name string, groups []string) bool {
	if group, isGroup := strings.CutPrefix(entry, GroupPrefix); isGroup {
		return slices.Contains(groups, group)
	}
	return entry == Everyone || entry == name
}

// MayActFor reports whether the user may acknowledge and silence the alerts of a team, which is empty for those that have none.
func (u User) MayActFor(team string) bool { return u.IsAdmin || slices.Contains(u.Teams, team) }

// A Refusal says that a user may not do something, and who can.
type Refusal string

func (r Refusal) Error() string { return string(r) }

// Beyond is the refusal for something that is not of the user's teams.
func (u User) Beyond(what string) Refusal {
	if len(u.Teams) == 0 {
		return Refusal(fmt.Sprintf("%.100q is in no team; ask a team to add you to the members in its file, or ask an admin", u.Name))
	}
	return Refusal(fmt.Sprintf("%s is beyond the groups of %s; ask its owner, or an admin", what, strings.Join(u.Teams, " and ")))
}

// CheckLength refuses a silence that would last too long, whoever asks for it.
func (p Policy) CheckLength(length time.Duration) error {
	if p.LongestSilence == 0 || length <= p.LongestSilence {
		return nil
	}
	return Refusal(fmt.Sprintf("a silence can last at most %s here; choose a shorter one", human.Seconds(p.LongestSilence.Seconds())))
}
