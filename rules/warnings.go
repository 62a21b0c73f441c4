package rules

import (
	"regexp"

	"go.yaml.in/yaml/v3"
)

// warningsFor returns a warning for each reason why a valid rule could never fire, or never resolve.
func (f *ruleFile) warningsFor(r *Rule, fields map[string]*yaml.Node) (warnings []error) {
	warn := func(key, message string) {
		problem := f.Problem(f.At(fields[key]), "%s", message)
		problem.Warning = true
		warnings = append(warnings, problem)
	}

	if r.Expr != nil && r.Expr.impossible {
		warn("expr", "it can never fire, since no values of its signals make this true; "+
			"check the bounds, and whether && should be ||")
	}
	if r.Clear != nil && r.Clear.impossible {
		warn("clear", "it can never resolve, since no values of its signals make this true; check the bounds")
	}
	if r.excludesAllThatItMatches() {
		warn("exclude", "it can never fire, since this excludes all that it matches")
	}
	return warnings
}

func (r *Rule) excludesAllThatItMatches() bool {
	if r.exclude == (selector{}) {
		return false
	}
	return covers(r.exclude.cluster, r.match.cluster) &&
		covers(r.exclude.group, r.match.group) &&
		covers(r.exclude.topic, r.match.topic)
}

// covers reports whether excluded accepts every name that matched does. It recognises only the obvious cases.
func covers(excluded, matched *regexp.Regexp) bool {
	if excluded == nil || excluded.String() == `^(?s:.*)$` {
		return true
	}
	return matched != nil && excluded.String() == matched.String()
}
