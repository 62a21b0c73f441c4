package config

import (
	"errors"
	"net/netip"
	"slices"
	"time"

	"golang.org/x/net/http/httpguts"

	"lagwatch/internal/config/access"
	"lagwatch/internal/text/yamldoc"
)

const maxUsers = 1000 // in one list

// Access lets named users make changes without the API token, and limits those changes.
type Access struct {
	Admins         []string         `yaml:"admins" jsonschema_description:"who may silence beyond their own teams: names, group:NAME, or *"`
	LongestSilence yamldoc.Duration `yaml:"longest_silence" jsonschema_description:"for everyone, with or without the token"`
	Proxy          *Proxy           `yaml:"proxy" jsonschema_description:"a proxy that signs users in"`
}

// A Proxy passes on the names of the users that it has signed in.
type Proxy struct {
	Trusted      []network `yaml:"trusted" jsonschema:"required" jsonschema_description:"its addresses, such as 127.0.0.1 or 192.0.2.0/24"`
	UserHeader   string    `yaml:"user_header" jsonschema:"required" jsonschema_description:"such as X-Forwarded-User"`
	GroupsHeader string    `yaml:"groups_header" jsonschema_description:"lists the user's groups, with commas between them"`
}

// A network is an address, or a range of them.
type network struct{ prefix netip.Prefix }

func (n *network) UnmarshalText(text []byte) (err error) {
	n.prefix, err = netip.ParsePrefix(string(text))
	if addr, addrErr := netip.ParseAddr(string(text)); addrErr == nil {
		n.prefix, err = addr.Unmap().Prefix(addr.Unmap().BitLen())
	}
	if err != nil {
		return errors.New("write an IP address such as 127.0.0.1, or a range such as 192.0.2.0/24")
	}
	return nil
}

func (f *File) checkUsers() {
	a := f.Access
	if a == nil {
		return
	}
	f.checkUserList(&a.Admins)
	if a.LongestSilence != 0 && time.Duration(a.LongestSilence) < time.Minute {
		f.fail(&a.LongestSilence, "longest_silence must be 1m or more")
	}
	if a.Proxy == nil {
		return
	}
	for _, header := range []*string{&a.Proxy.UserHeader, &a.Proxy.GroupsHeader} {
		if *header != "" && !httpguts.ValidHeaderFieldName(*header) {
			f.fail(header, "a header's name can have only letters, digits and -")
		}
	}
	if slices.ContainsFunc(a.Proxy.Trusted, func(n network) bool { return n.prefix.Bits() == 0 }) {
		f.fail(&a.Proxy.Trusted, "trusting every address would let anyone take any name; give only the proxy's")
	}
}

func (f *File) checkUserList(users *[]string) {
	if len(*users) > maxUsers {
		f.fail(users, "more than %d users; name a group of them, as in %soncall", maxUsers, access.GroupPrefix)
	}
}

// AccessPolicy joins the config's settings to the members of some teams.
func (f *File) AccessPolicy(teams []*Team) access.Policy {
	policy := access.Policy{Members: map[string][]string{}}
	for _, t := range teams {
		policy.Members[t.Name()] = t.Members
	}
	a := f.Access
	if a == nil {
		return policy
	}
	policy.NamesSuffice = true
	policy.Admins = a.Admins
	policy.LongestSilence = time.Duration(a.LongestSilence)
	if a.Proxy != nil {
		policy.Proxy = access.Proxy{UserHeader: a.Proxy.UserHeader, GroupsHeader: a.Proxy.GroupsHeader}
		for _, n := range a.Proxy.Trusted {
			policy.Proxy.Trusted = append(policy.Proxy.Trusted, n.prefix)
		}
	}
	return policy
}
