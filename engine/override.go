package engine

import (
	"cmp"
	"maps"
	"regexp"
	"time"
)

// An Override says what cannot be learned of some groups. Of those that match, the first to
// give each setting or label wins.
type Override struct {
	Cluster, Group *regexp.Regexp // nil matches any
	Topic          *regexp.Regexp // if set, the override has no say at the group's scope

	CommitInterval time.Duration     // in place of the learned one
	IgnoreLag      int64             // a partition's lag up to this counts as none
	Labels         map[string]string // for every alert; a rule's own win
}

// overridden merges the overrides of a group, or with a topic, of a subscription.
func (e *Engine) overridden(group string, topic *string) (merged Override) {
	accepts := func(pattern *regexp.Regexp, name string) bool { return pattern == nil || pattern.MatchString(name) }
	for _, o := range e.overrides {
		if !accepts(o.Cluster, e.cluster) || !accepts(o.Group, group) || (o.Topic != nil && (topic == nil || !accepts(o.Topic, *topic))) {
			continue
		}
		merged.CommitInterval = cmp.Or(merged.CommitInterval, o.CommitInterval)
		merged.IgnoreLag = cmp.Or(merged.IgnoreLag, o.IgnoreLag)
		if earlier := merged.Labels; len(earlier) == 0 {
			merged.Labels = o.Labels
		} else if len(o.Labels) > 0 {
			merged.Labels = maps.Clone(o.Labels)
			maps.Copy(merged.Labels, earlier)
		}
	}
	return merged
}

// Labels gives those that an alert of a group would have from overrides. topic may be empty.
func (e *Engine) Labels(group, topic string) map[string]string {
	labels, scope := map[string]string{"cluster": e.cluster, "group": group}, &topic
	if topic == "" {
		scope = nil
	}
	maps.Copy(labels, e.overridden(group, scope).Labels)
	return labels
}
