package rules

import (
	"regexp"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/yamldoc"
)

// doubts warns of a rule that could never fire, or never resolve.
func (f *ruleFile) doubts(r *Rule, fields map[string]*yaml.Node) (warnings []error) {
	warn := func(key, message string) {
		problem := f.Problem(f.At(fields[key]), "%s", message)
		problem.Warning = true
		warnings = append(warnings, problem)
	}
	if r.Expr != nil && r.Expr.impossible {
		warn("expr", "it can never fire, since no values of its signals make this true; check the bounds, and whether && should be ||")
	}
	if r.Clear != nil && r.Clear.impossible {
		warn("clear", "it can never resolve, since no values of its signals make this true; check the bounds")
	}
	covers := func(excluded, matched *regexp.Regexp) bool {
		return excluded == nil || excluded.String() == `^(?s:.*)$` || (matched != nil && excluded.String() == matched.String())
	}
	if x, m := r.exclude, r.match; x != (selector{}) && covers(x.cluster, m.cluster) && covers(x.group, m.group) && covers(x.topic, m.topic) {
		warn("exclude", "it can never fire, since this excludes all that it matches")
	}
	return warnings
}

// isOfAnotherKind recognises the files that are most often given as rules by mistake.
func (f *ruleFile) isOfAnotherKind(root *yaml.Node) bool {
	for i := 0; !yamldoc.IsNull(root) && i < len(root.Content); i += 2 {
		switch key := root.Content[i]; key.Value {
		case "groups", "apiVersion":
			f.Fail(key, `this is a Prometheus rule file. lagwatch's have "rules:" at the top, with no groups; severity beside expr, not among the labels; `+
				`signals such as "behind > 1m" in place of PromQL; and {{ .group }} in place of {{ $labels.group }}. "lagwatch signals" lists the signals`)
		case "tests", "rule_files":
			f.Fail(key, `this is a rule test; end its name in _test.yaml, and run it with "lagwatch test"`)
		case "clusters", "receivers", "routes":
			f.Fail(key, "this is a config file; give it with --config, and keep it out of folders of rules")
		default:
			continue
		}
		return true
	}
	return false
}
