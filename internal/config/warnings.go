package config

import (
	"maps"
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/rules"
)

// ownLabels are those that lagwatch itself gives alerts.
var ownLabels = []string{"alertname", "severity", "cluster", "group", "topic", "partition", "receiver"}

// Warnings reports the settings that are valid, but can hardly be meant. ruleSet is the rules that go with the config.
func (f *File) Warnings(ruleSet []*rules.Rule) []*yamldoc.Problem {
	return slices.Concat(f.FilterWarnings(), f.routeWarnings(ruleSet))
}

func (f *File) warning(at any, format string, args ...any) *yamldoc.Problem {
	problem := f.doc.Problem(f.doc.Of(at), format, args...)
	problem.Warning = true
	return problem
}

// FilterWarnings reports the filters that leave nothing to watch.
func (f *File) FilterWarnings() (warnings []*yamldoc.Problem) {
	isEmpty := func(p yamldoc.Pattern) bool { return p.String() == "" }
	matchesAll := func(p yamldoc.Pattern) bool { return p.String() == ".*" || p.String() == ".+" }
	for i := range f.Clusters {
		for _, filter := range []*Filter{&f.Clusters[i].Groups, &f.Clusters[i].Topics} {
			if at := slices.IndexFunc(filter.Include, isEmpty); at >= 0 {
				warnings = append(warnings, f.warning(&filter.Include[at],
					"an empty pattern matches no name, so it watches nothing; to watch everything, leave out include"))
			}
			if at := slices.IndexFunc(filter.Exclude, matchesAll); at >= 0 {
				warnings = append(warnings, f.warning(&filter.Exclude[at],
					"this excludes every name, even those in include, so nothing is watched; leave it out"))
			}
		}
	}
	return warnings
}

// routeWarnings reports the routes that match on a label which no alert can have.
func (f *File) routeWarnings(ruleSet []*rules.Rule) (warnings []*yamldoc.Problem) {
	labels := slices.Clone(ownLabels)
	if len(f.Teams) > 0 {
		labels = append(labels, alerting.TeamLabel)
	}
	for _, o := range f.Overrides {
		labels = slices.AppendSeq(labels, maps.Keys(o.Labels))
	}
	for _, r := range ruleSet {
		labels = slices.AppendSeq(labels, maps.Keys(r.Labels))
	}
	slices.Sort(labels)
	labels = slices.Compact(labels)

	for i := range f.Routes {
		route := &f.Routes[i]
		for _, name := range slices.Sorted(maps.Keys(route.Match)) {
			switch {
			case slices.Contains(labels, name):
			case name == "cause":
				warnings = append(warnings, f.warning(&route.Match, "cause is no label, since it can change while an alert fires; "+
					`match on alertname, or write a rule whose expr tests the cause, and give that a label`))
			default:
				warnings = append(warnings, f.warning(&route.Match, "no alert has the label %.60q; "+
					"give it under labels in an override or a rule, or %s", name, yamldoc.Suggest(name, labels)))
			}
		}
	}
	return warnings
}
