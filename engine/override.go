package engine

import (
	"cmp"
	"maps"
	"regexp"
	"time"
)

// An Override tells the engine what it cannot learn about some groups. Where several match a group,
// the first one that gives a setting or a label wins.
type Override struct {
	Cluster, Group *regexp.Regexp // nil matches any
	Topic          *regexp.Regexp // if it is set, the override applies to topics and partitions, and not to the group

	CommitInterval time.Duration     // replaces the learned one
	IgnoreLag      int64             // a partition's lag up to this counts as none
	Labels         map[string]string // for every alert; a rule's own labels win over these
}

// matches takes a nil topic for the group as a whole.
func (o *Override) matches(cluster, group string, topic *string) bool {
	accepts := func(pattern *regexp.Regexp, name string) bool { return pattern == nil || pattern.MatchString(name) }
	if !accepts(o.Cluster, cluster) || !accepts(o.Group, group) {
		return false
	}
	return o.Topic == nil || (topic != nil && o.Topic.MatchString(*topic))
}

// overrideFor merges the overrides that match a group, or one of its topics.
func (e *Engine) overrideFor(group string, topic *string) (merged Override) {
	for _, o := range e.overrides {
		if o.matches(e.cluster, group, topic) {
			merged.CommitInterval = cmp.Or(merged.CommitInterval, o.CommitInterval)
			merged.IgnoreLag = cmp.Or(merged.IgnoreLag, o.IgnoreLag)
			merged.Labels = mergeLabels(merged.Labels, o.Labels)
		}
	}
	return merged
}

// mergeLabels changes neither map, and copies only if it must, so that thousands of groups can share one.
func mergeLabels(winning, others map[string]string) map[string]string {
	switch {
	case len(winning) == 0:
		return others
	case len(others) == 0:
		return winning
	}
	merged := maps.Clone(others)
	maps.Copy(merged, winning)
	return merged
}

// Labels gives the labels that an alert of a group would get from its name and from overrides. topic may be empty.
func (e *Engine) Labels(group, topic string) map[string]string {
	override := e.overrideFor(group, nil)
	if topic != "" {
		override = e.overrideFor(group, &topic)
	}
	labels := map[string]string{"cluster": e.cluster, "group": group}
	maps.Copy(labels, override.Labels)
	return labels
}
