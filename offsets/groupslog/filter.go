package groupslog

import (
	"maps"
	"regexp"
	"slices"
)

// A Filter passes the names that match Include and not Exclude. A nil pattern has no say.
type Filter struct{ Include, Exclude *regexp.Regexp }

// Passes reports whether a group or topic of that name is wanted.
func (f Filter) Passes(name []byte) bool {
	if f.Include != nil && !f.Include.Match(name) {
		return false
	}
	return f.Exclude == nil || !f.Exclude.Match(name)
}

func (f Filter) passesAll() bool { return f == Filter{} }

// KeepTopics returns the members with only the topics that pass. It does not change its argument.
func (f Filter) KeepTopics(members []Member) []Member {
	if f.passesAll() {
		return members
	}

	fails := func(topic string) bool { return !f.Passes([]byte(topic)) }
	members = slices.Clone(members)
	for i := range members {
		m := &members[i]
		m.Assigned = maps.Clone(m.Assigned)
		maps.DeleteFunc(m.Assigned, func(topic string, _ []int32) bool { return fails(topic) })
		m.Subscribed = slices.DeleteFunc(slices.Clone(m.Subscribed), fails)
	}
	return members
}
