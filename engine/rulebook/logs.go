package rulebook

import (
	"cmp"
	"slices"

	"lagwatch/engine/alerting"
	"lagwatch/engine/framework"
	"lagwatch/engine/model"
	"lagwatch/rules"
)

// LogFilter says which topics the rules of log scope need watermarks of, and which take failed records. It may be used on any goroutine.
type LogFilter struct {
	cluster   string
	rules     []*rules.Rule
	overrides []Override
	declared  map[string]model.Declarer  // as failure topics
	owns      func(incident string) bool // nil for all
}

func (b *Book) newLogFilter() *LogFilter {
	return &LogFilter{
		cluster:   b.cluster.Name,
		rules:     slices.DeleteFunc(slices.Clone(b.given), func(r *rules.Rule) bool { return r.Scope != rules.Log }),
		overrides: b.overrides,
		declared:  b.cluster.DeclaredForFailures,
		owns:      b.logFilter.owns,
	}
}

// Wants reports whether a topic is to be polled, even if no group here reads it. A built-in rule is content with the topics
// that groups read, but a replica cannot know which of its topics the groups of the others read.
func (f *LogFilter) Wants(topic string) bool {
	_, role := framework.SourceOf(topic)
	return role != framework.Ordinary || f.declared[topic] != 0 || f.IsAskedFor(topic) || (f.owns != nil && f.Judges(topic))
}

func (f *LogFilter) applies(r *rules.Rule, topic string) bool {
	return r.Applies(f.cluster, "", topic) && (r.Team == "" || r.Team == ownerOfTopic(f.overrides, f.cluster, topic))
}

// Judges reports whether this engine has a rule for a topic, and is the one to keep its alerts.
func (f *LogFilter) Judges(topic string) bool {
	return f.HasRuleFor(topic) && (f.owns == nil || f.owns(alerting.LogPrefix+topic))
}

// IsAskedFor is Judges, for the rules that are not built in.
func (f *LogFilter) IsAskedFor(topic string) bool {
	return f.Judges(topic) && slices.ContainsFunc(f.rules, func(r *rules.Rule) bool { return !r.Builtin && f.applies(r, topic) })
}

// HasRuleFor reports whether some rule watches a topic.
func (f *LogFilter) HasRuleFor(topic string) bool {
	return slices.ContainsFunc(f.rules, func(r *rules.Rule) bool { return f.applies(r, topic) })
}

// LogFilter gives the same pointer for as long as the filter is the same.
func (b *Book) LogFilter() *LogFilter { return b.logFilter }

// OwnLogs limits the rules of log scope to the topics whose incidents this engine is to keep. See [alerting.Alert.Incident].
func (b *Book) OwnLogs(owns func(incident string) bool) {
	b.logFilter = new(*b.logFilter)
	b.logFilter.owns = owns
}

// DisownLogs takes some topics away from those.
func (b *Book) DisownLogs(released func(incident string) bool) {
	owned := b.logFilter.owns
	b.OwnLogs(func(incident string) bool { return !released(incident) && (owned == nil || owned(incident)) })
}

// ConfigureLog gives a topic by itself its owner, its rules, and what the overrides say of it.
func (b *Book) ConfigureLog(w *model.WatchedLog) {
	team := ownerOfTopic(b.overrides, b.cluster.Name, w.Topic.Name)
	merged := Override{Labels: b.teamLabels[team]}
	for _, o := range b.overrides {
		if (o.Team == "" || o.Team == team) && o.isForLog(b.cluster.Name, w.Topic.Name) {
			merged.Labels = mergeLabels(merged.Labels, o.Labels)
			merged.Annotations = mergeLabels(merged.Annotations, o.Annotations)
			merged.Severity = cmp.Or(merged.Severity, o.Severity)
		}
	}
	w.Settings = b.settingsFor(rules.Log, team, "", w.Topic.Name, merged)
}
