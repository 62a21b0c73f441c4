package engine

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/series"
	"lagwatch/engine/topiclog"
	"lagwatch/internal/text/human"
	"lagwatch/rules"
)

// A rule of log scope watches a topic, whether or not a group reads it. The topic's alerts are kept in a group that
// stands in for it, so that they live as all others do. Such a group is in Engine.logs, and never in Engine.groups.

// logPrefix comes before a topic's name in the name of its stand-in, and so in the key of its incident.
const logPrefix = "__log:"

// logGoneAfter is how long a restored alert waits for its topic's first watermarks.
const logGoneAfter = 5 * time.Minute

const logGone = "It is no longer watched: lagwatch does not find its topic."

// Incident names what an alert is grouped by: its group or, for a rule of log scope, its topic behind a prefix.
// For lagwatch's own alerts, see [IsAboutLagwatch].
func (a Alert) Incident() string {
	if a.Labels["alertname"] == BlindAlert && a.Labels[unwatchedLabel] != "" && a.Group() == "" {
		return unwatchedIncident
	}
	if _, hasGroup := a.Labels["group"]; !hasGroup && a.Labels["topic"] != "" {
		return logPrefix + a.Labels["topic"]
	}
	return a.Group()
}

// IsAboutGroup reports whether an [Alert.Incident] is a consumer group's.
func IsAboutGroup(incident string) bool {
	return !IsAboutLagwatch(incident) && !strings.HasPrefix(incident, logPrefix)
}

// LogFilter says which topics the rules of log scope need watermarks of. It may be used on any goroutine.
type LogFilter struct {
	cluster string
	rules   []*rules.Rule
	owns    func(incident string) bool // nil for all
}

// Wants reports whether some rule watches a topic.
func (f *LogFilter) Wants(topic string) bool {
	applies := func(r *rules.Rule) bool { return r.Applies(f.cluster, "", topic) }
	return slices.ContainsFunc(f.rules, applies) && (f.owns == nil || f.owns(logPrefix+topic))
}

// LogFilter gives the same pointer for as long as the filter is the same.
func (e *Engine) LogFilter() *LogFilter { return e.logFilter }

// OwnLogs limits the rules of log scope to the topics whose incidents this engine is to keep. See [Alert.Incident].
func (e *Engine) OwnLogs(owns func(incident string) bool) {
	e.logFilter = &LogFilter{cluster: e.cluster, rules: e.logFilter.rules, owns: owns}
}

func (e *Engine) setLogRules(ruleSet []*rules.Rule) {
	logRules := slices.DeleteFunc(slices.Clone(ruleSet), func(r *rules.Rule) bool { return r.Scope != rules.Log || r.Team != "" })
	e.logFilter = &LogFilter{cluster: e.cluster, rules: logRules, owns: cmp.Or(e.logFilter, &LogFilter{}).owns}
}

// watchLog is called with each of a topic's watermarks.
func (e *Engine) watchLog(t *topic) {
	if t.filteredBy != e.logFilter {
		t.filteredBy = e.logFilter
		if t.standIn == nil && e.logFilter.Wants(t.name) {
			t.standIn = &group{name: logPrefix + t.name, log: t, due: series.Never}
			t.standIn.reading = unknownReading
			e.configureLog(t.standIn)
			e.logs[t.standIn.name] = t.standIn
		}
	}
	if t.standIn != nil {
		e.markDirty(t.standIn)
	}
}

// configureLog takes labels and annotations only from the overrides that name no group.
func (e *Engine) configureLog(g *group) {
	g.rules = e.rulesFor(rules.Log, "", "", g.log.name)
	g.labels = nil
	g.annotations = nil
	for _, o := range e.overrides {
		if o.Team == "" && o.Group == nil && o.matches(e.cluster, "", &g.log.name) {
			g.labels = mergeLabels(g.labels, o.Labels)
			g.annotations = mergeLabels(g.annotations, o.Annotations)
		}
	}
}

func (e *Engine) judgeLog(g *group) {
	s := e.groupSubject(g)
	e.measureLog(g)
	if r := e.restored[g.name]; r != nil {
		delete(e.restored, g.name)
		for _, a := range r.alerts {
			e.adoptAlert(s, a)
		}
	}
	if len(g.rules) == 0 {
		e.dropLog(g.log)
		return
	}

	if g.reading.fresh {
		e.evaluateRules(s)
	} else {
		s.holdAlerts()
	}
	e.judgedReport = nil
	g.due = series.Never
	if g.reading.fresh {
		g.due = e.now.NextSecond()
	}
}

// measureLog needs every partition, since a rate that lacks one could end an alert that should go on.
func (e *Engine) measureLog(g *group) {
	r := unknownReading
	r.at = e.now
	r.partitions = int32(len(g.log.logs))
	r.fresh = r.partitions > 0 && e.now.Sub(g.log.firstPolledAt) >= e.staleAfter // by then, every broker has given its part
	r.produceRate = 0
	for _, partition := range slices.Sorted(maps.Keys(g.log.logs)) { // in order, because that decides how floats are rounded
		l := g.log.logs[partition]
		if !e.isFresh(l) {
			g.reading.fresh = false
			return
		}
		r.produceRate += l.ProduceRate
		if l.PolledAt().Sub(l.Ends[0].At) < topiclog.RateWindow { // a few seconds without a record do not make a rate of 0
			r.produceRate = nan
		}
	}
	g.reading = r
}

// retained counts the offsets that a topic holds.
func (t *topic) retained() (offsets float64) {
	for _, l := range t.logs {
		offsets += float64(l.End - l.Start)
	}
	return offsets
}

// dropLog ends a topic's alerts as removed.
func (e *Engine) dropLog(t *topic) {
	if g := t.standIn; g != nil {
		e.removeAlerts(e.groupSubject(g))
		g.deleted = true
		delete(e.logs, g.name)
		t.standIn = nil
		t.filteredBy = nil
	}
}

// releaseLogs is for topics that another engine is to judge from now on.
func (e *Engine) releaseLogs(released func(incident string) bool) {
	for name, g := range e.logs {
		if released(name) {
			e.dropLog(g.log)
		}
	}
	owned := e.logFilter.owns
	e.OwnLogs(func(incident string) bool { return !released(incident) && (owned == nil || owned(incident)) })
}

// whyLogIsGone describes the end of the restored alerts of a topic that has had no watermarks. It is empty while they may yet come.
func (e *Engine) whyLogIsGone(name string, r *restored) string {
	r.awaitedSince = cmp.Or(r.awaitedSince, e.now)
	topic := strings.TrimPrefix(name, logPrefix)
	switch {
	case !(&LogFilter{cluster: e.cluster, rules: e.logFilter.rules}).Wants(topic):
		return ruleGone
	case e.now.Sub(r.awaitedSince) >= logGoneAfter:
		return logGone
	default:
		return ""
	}
}

func (s *subject) describeLog() string {
	text := fmt.Sprintf("%s holds %s.", s.name(), human.Count(s.group.log.retained(), "record"))
	if rate := s.reading().produceRate; rate >= 0 {
		text += fmt.Sprintf(" Producers wrote %s over the last minute.", human.Rate(rate))
	}
	return text
}

// describeLogEnd never says that the records were dealt with, which lagwatch cannot know.
func (s *subject) describeLogEnd(how resolution) string {
	if how == removed {
		return s.name() + " is no longer watched: it was deleted."
	}
	return "The rule's condition no longer holds. " + s.describeLog()
}
