package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"time"

	"lagwatch/internal/text/pattern"
	"lagwatch/internal/text/yamldoc"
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

// A Rule is one alerting rule, checked and compiled. It does not change once loaded.
type Rule struct {
	Name          string
	Scope         Scope
	Severity      Severity
	Expr          *Condition
	Clear         *Condition // nil if the rule has none
	For           time.Duration
	KeepFiringFor time.Duration
	Family        string            // its alert gives way to that of another rule of this family; may be empty
	Labels        map[string]string // only those written in the rule
	Builtin       bool              // it ships with lagwatch, so an override can lower its severity
	Team          string            // if it is set, the rule judges only that team's groups, in place of any common rule of its name

	match, exclude selector
	annotations    map[string]*annotation
	windows        []Call
	warnings       []error
	origin         yamldoc.Position
}

// A selector holds the anchored patterns of a rule's match or exclude. A nil pattern accepts any name.
type selector struct{ cluster, group, topic *regexp.Regexp }

func (s selector) selects(cluster, group, topic string) bool {
	return pattern.Accepts(s.cluster, cluster) && pattern.Accepts(s.group, group) && pattern.Accepts(s.topic, topic)
}

// Applies reports whether the rule's match selects a subject, and its exclude does not.
// A rule of group scope ignores topic, and one of log scope ignores group.
func (r *Rule) Applies(cluster, group, topic string) bool {
	if !r.match.selects(cluster, group, topic) {
		return false
	}
	return r.exclude == selector{} || !r.exclude.selects(cluster, group, topic)
}

// Merge adds the user's own rules to the built-in ones. A rule with the name of a built-in rule replaces it.
func Merge(builtin, own []*Rule) []*Rule {
	kept := slices.DeleteFunc(slices.Clone(builtin), func(b *Rule) bool {
		return slices.ContainsFunc(own, func(r *Rule) bool { return r.Name == b.Name })
	})
	return append(kept, own...)
}

// Origin returns where the rule is written, as file:line:column.
func (r *Rule) Origin() string { return r.origin.String() }

// Reads reports whether the rule's conditions use a signal, given by its index in the catalogue.
func (r *Rule) Reads(signal int) bool { return r.Expr.reads(signal) || r.Clear.reads(signal) }

func (c *Condition) reads(signal int) bool {
	if c == nil {
		return false
	}
	inCall := func(call namedCall) bool { return call.Signal == signal }
	return slices.Contains(c.signals, signal) || slices.ContainsFunc(c.calls, inCall)
}

// Warnings reports what is valid in the rule but probably a mistake, such as an expr that can never be true.
func (r *Rule) Warnings() error { return errors.Join(r.warnings...) }
