package rules

import (
	"errors"
	"regexp"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/text/yamldoc"
)

// teamLabel names a group's owner. A team's rule must not set it, or its alerts would go to another team.
const teamLabel = "team"

// ParseTeam is [Parse] for the rules in a team's file. It leaves the file's other keys, and its syntax, to the caller.
func ParseTeam(team, name string, data []byte, catalogue Catalogue) ([]*Rule, error) {
	f := &ruleFile{Document: yamldoc.Document{Name: name, Secretive: true}, catalogue: catalogue}
	var rules []*Rule
	for _, root := range f.Roots(data) {
		for _, n := range teamRuleNodes(root) {
			r := f.rule(n)
			r.Team = team
			if r.Labels[teamLabel] != "" {
				f.Fail(n, "lagwatch gives the label %s itself, from the file's name; leave it out", teamLabel)
			}
			rules = append(rules, r)
		}
	}
	if err := errors.Join(f.Err(), checkNames(rules)); err != nil {
		return nil, err
	}
	return rules, nil
}

func teamRuleNodes(root *yaml.Node) []*yaml.Node {
	for _, e := range new(yamldoc.Document).Entries(root, "") {
		switch {
		case e.Key.Value != "rules" || yamldoc.IsNull(e.Value):
		case e.Value.Kind == yaml.SequenceNode:
			return e.Value.Content
		default:
			return []*yaml.Node{e.Value}
		}
	}
	return nil
}

// listsNames tells a team's groups from those of a Prometheus rule file, which are mappings.
func listsNames(n *yaml.Node) bool {
	return n.Kind == yaml.SequenceNode && len(n.Content) > 0 && n.Content[0].Kind == yaml.ScalarNode
}

// Cost is a measure of the time and the memory that the rule may take on one subject, with the alert that it may fire.
func (r *Rule) Cost() int {
	const (
		alertCost      = 40
		windowCost     = 10
		annotationCost = 10
		bytesPerCost   = 8 // of an expression or a template, and of the cost of an expression's patterns
	)
	cost := alertCost + windowCost*len(r.windows) + len(r.Labels)
	for _, c := range []*Condition{r.Expr, r.Clear} {
		if c != nil {
			cost += (len(c.source) + c.patternCost) / bytesPerCost
		}
	}
	for _, a := range r.annotations {
		cost += annotationCost + len(a.source)/bytesPerCost
	}
	return cost
}

// Patterns gives those of the rule's match and exclude. Some may be nil.
func (r *Rule) Patterns() []*regexp.Regexp {
	return []*regexp.Regexp{r.match.cluster, r.match.group, r.match.topic, r.exclude.cluster, r.exclude.group, r.exclude.topic}
}
