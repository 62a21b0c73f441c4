package rules

import (
	"regexp"
	"slices"
	"time"
)

// Severity says how urgent an alert is. A greater one is more urgent.
type Severity uint8

// The severities.
const (
	Info Severity = iota + 1
	Warning
	Critical
)

var severityNames = []string{"", "info", "warning", "critical"}

func (s Severity) String() string { return severityNames[s] }

// A Rule is one alerting rule, checked and compiled. It does not change once loaded.
type Rule struct {
	Name          string
	Scope         Scope
	Severity      Severity
	Expr          *Condition
	Clear         *Condition // nil if the rule has none
	For           time.Duration
	KeepFiringFor time.Duration
	Labels        map[string]string // the rule's own

	match, exclude selector
	annotations    map[string]*annotation
	windows        []Call
	origin         position
}

// A selector holds anchored patterns. A nil one accepts any name.
type selector struct{ cluster, group, topic *regexp.Regexp }

func (s selector) selects(cluster, group, topic string) bool {
	accepts := func(pattern *regexp.Regexp, name string) bool { return pattern == nil || pattern.MatchString(name) }
	return accepts(s.cluster, cluster) && accepts(s.group, group) && accepts(s.topic, topic)
}

// Applies reports whether the rule's match and exclude let it look at a subject.
// topic is ignored by a rule of group scope.
func (r *Rule) Applies(cluster, group, topic string) bool {
	return r.match.selects(cluster, group, topic) && (r.exclude == selector{} || !r.exclude.selects(cluster, group, topic))
}

// Merge adds own rules to the built-in ones. One with a built-in's name replaces it.
func Merge(builtin, own []*Rule) []*Rule {
	kept := slices.DeleteFunc(slices.Clone(builtin), func(b *Rule) bool {
		return slices.ContainsFunc(own, func(r *Rule) bool { return r.Name == b.Name })
	})
	return append(kept, own...)
}
