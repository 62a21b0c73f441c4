// Package rulebook holds what users have declared, and says which of it applies to whom: the rules, the overrides,
// the team that owns each group, and what each team's rules may cost.
package rulebook

import (
	"cmp"
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/engine/model"
	"lagwatch/internal/text/pattern"
	"lagwatch/rules"
)

// A Book holds the rules and overrides of one cluster.
type Book struct {
	cluster    *model.Cluster
	overrides  []Override
	given      []*rules.Rule
	InForce    []*alerting.Rule // those of them that are not suspended
	replaced   map[replacement]bool
	logFilter  *LogFilter
	required   map[string]bool              // whether each group must exist, for those that must or had to until the last reload
	teamLabels map[string]map[string]string // by team, so that all its groups share one map

	accounts       map[string]*account // by team, for those that have rules
	accountsAreDue bool
	matched        []*alerting.Rule    // scratch space
	lastMatched    [4][]*alerting.Rule // by scope
	lastSettings   map[audience]*model.Settings
}

// New gives a book with no rules.
func New(c *model.Cluster) *Book {
	return &Book{cluster: c, logFilter: &LogFilter{}, required: map[string]bool{}}
}

// Load replaces the rules and overrides, and gives each group its owner. The caller then has each subject configured again.
func (b *Book) Load(ruleSet []*rules.Rule, overrides []Override) {
	b.overrides = slices.Clone(overrides)
	b.given = ruleSet
	b.accounts = openAccounts(ruleSet)
	b.teamLabels = map[string]map[string]string{}
	b.cluster.DeclaredForFailures = map[string]model.Declarer{}
	for _, o := range overrides {
		if team := cmp.Or(o.Team, o.Labels[alerting.TeamLabel]); team != "" {
			b.teamLabels[team] = map[string]string{alerting.TeamLabel: team}
		}
		for _, topic := range o.FailureTopics {
			if pattern.Accepts(o.Cluster, b.cluster.Name) {
				b.cluster.DeclaredForFailures[topic] = max(o.declarer(), b.cluster.DeclaredForFailures[topic])
			}
		}
	}
	b.logFilter = b.newLogFilter()
	b.findRequired()
	for _, g := range b.cluster.Listed {
		b.AssignOwner(g)
	}
	b.suspendCostlyRules()
	b.admitRules()
}

// Review is called after each step's events. If it suspends a rule, the caller has each subject configured again.
func (b *Book) Review() (hasSuspended bool) {
	hasSuspended = b.accountsAreDue && b.suspendCostlyRules()
	if hasSuspended {
		b.admitRules()
	}
	return hasSuspended
}

func (b *Book) admitRules() {
	b.InForce = nil
	b.lastSettings = map[audience]*model.Settings{}
	b.replaced = map[replacement]bool{}
	for _, r := range b.given {
		if b.isSuspended(r) {
			continue
		}
		b.InForce = append(b.InForce, &alerting.Rule{Rule: r})
		if r.Team != "" {
			b.replaced[replacement{r.Name, r.Team}] = true
		}
	}
}

// rulesFor gives the rules of one scope that match a topic and a group, which some team owns.
func (b *Book) rulesFor(scope rules.Scope, team, group, topic string) []*alerting.Rule {
	matched := b.matched[:0]
	for _, r := range b.InForce {
		if r.Scope == scope && b.IsFor(r, team) && r.Applies(b.cluster.Name, group, topic) {
			matched = append(matched, r)
		}
	}
	b.matched = matched
	// Most subjects match the same rules, so they share one list.
	if !slices.Equal(matched, b.lastMatched[scope]) {
		b.lastMatched[scope] = slices.Clone(matched)
	}
	return b.lastMatched[scope]
}

// An audience is some subjects that most often have the same settings.
type audience struct {
	scope rules.Scope
	team  string
}

// settingsFor takes the merged overrides of a subject. It gives the settings of the last subject like it, if those are the same.
func (b *Book) settingsFor(scope rules.Scope, team, group, topic string, o Override) *model.Settings {
	s := model.Settings{Rules: b.rulesFor(scope, team, group, topic), Labels: o.Labels, Annotations: o.Annotations, MaxSeverity: o.maxSeverity()}
	if scope == rules.Topic {
		s.PartitionRules = b.rulesFor(rules.Partition, team, group, topic)
		s.Objective = o.Objective
		s.FailureTopics = o.FailureTopics
	}
	if last := b.lastSettings[audience{scope, team}]; last != nil && last.Equal(&s) {
		return last
	}
	kept := new(s)
	b.lastSettings[audience{scope, team}] = kept
	return kept
}

// ConfigureGroup gives a group its rules, and what the overrides say of it.
func (b *Book) ConfigureGroup(g *model.Group) {
	o := b.overrideFor(g.Team, g.Name, nil)
	g.Settings = b.settingsFor(rules.Group, g.Team, g.Name, "", o)
	g.IsRequired = o.Required != nil
}

// ConfigureSubscription does the same for one topic of a group, and its partitions.
func (b *Book) ConfigureSubscription(s *model.Subscription) {
	team, group, topic := s.Group.Team, s.Group.Name, s.Topic.Name
	o := b.overrideFor(team, group, &topic)
	s.Settings = b.settingsFor(rules.Topic, team, group, topic, o)
	if changed := s.Habit.Declare(o.declared()); changed {
		s.Group.NoteWriteOff(model.WriteOff{Kind: model.Redeclared, At: b.cluster.Now, Topic: topic})
	}
}
