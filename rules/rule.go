package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"lagwatch/internal/yamldoc"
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
	warnings       []error
	origin         yamldoc.Position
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

// Origin gives where the rule is written, as file:line:column.
func (r *Rule) Origin() string { return r.origin.String() }

// Reads reports whether the rule's conditions use a signal, given by its index in the catalogue.
func (r *Rule) Reads(signal int) bool {
	return slices.ContainsFunc([]*Condition{r.Expr, r.Clear}, func(c *Condition) bool {
		return c != nil && (slices.Contains(c.signals, signal) || slices.ContainsFunc(c.calls, func(call namedCall) bool { return call.Signal == signal }))
	})
}

// MarshalText implements [encoding.TextMarshaler].
func (s Severity) MarshalText() ([]byte, error) { return []byte(s.String()), nil }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Severity) UnmarshalText(text []byte) error {
	i := slices.Index(severityNames, strings.ToLower(string(text)))
	if i < 1 {
		return fmt.Errorf("unknown severity %.60q; use info, warning or critical", text)
	}
	*s = Severity(i)
	return nil
}

// Warnings gives what is allowed in the rule, but can hardly be meant.
func (r *Rule) Warnings() error { return errors.Join(r.warnings...) }
