package rules

import (
	"errors"
	"fmt"
	"regexp"
	"slices"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/text/yamldoc"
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

// MergeWarnings reports each rule of the user's own that matches only some groups, and yet replaces a built-in
// rule for all of them.
func MergeWarnings(builtin, own []*Rule) error {
	var warnings []error
	for _, r := range own {
		isBuiltinName := slices.ContainsFunc(builtin, func(b *Rule) bool { return b.Name == r.Name })
		if isBuiltinName && r.match != (selector{}) {
			message := fmt.Sprintf("rule %s replaces the built-in rule of that name for every group, so those that it does not "+
				"match lose that alert; give it a name of its own, or use an override with late_after or severity", r.Name)
			warnings = append(warnings, &yamldoc.Problem{Position: r.origin, Message: message, Warning: true})
		}
	}
	return errors.Join(warnings...)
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
