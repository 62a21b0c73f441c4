package incident

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	enginefleet "lagwatch/engine/fleet"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers/silence"
	"lagwatch/rules"
)

const (
	// A chart begins this long before its incident's onset, and is added to this often.
	chartLead  = 15 * time.Minute
	chartEvery = 5 * time.Minute
	// maxEntries bounds what alerts and rebalances add to one timeline. A rule on partitions can fire thousands of alerts.
	maxEntries = 500
	maxText    = 2000 // characters
)

// ownLabels are those that lagwatch itself gives alerts.
var ownLabels = []string{"alertname", "severity", "cluster", "group", "topic", "partition", silence.StormLabel}

// A story is an incident's summary, and how far its timeline has been written. It is stored as JSON, so its tags must not change.
type story struct {
	Summary
	Entries      int       `json:"entries"`
	RebalancedAt time.Time `json:"rebalanced_at"` // of the last rebalance that is in the timeline
	ChartedUntil time.Time `json:"charted_until"`
	Silences     []string  `json:"silences,omitempty"` // the ids of those that mute it
	// Earlier has the subject's closed incidents of which some receiver had yet to hear the last when this one began.
	Earlier []Summary `json:"earlier,omitempty"`

	lastCause string // that the timeline has
	isTouched bool   // the summary has changed since it was last taken
	heirs     map[string]bool
}

func (s *story) isOpen() bool { return s.ID != "" && s.ClosedAt == nil }

// isTracked leaves out the warnings about what lagwatch cannot watch or reach, which have no story to tell.
func (in *incident) isTracked(a alerting.Alert) bool {
	return a.Severity == rules.Critical || (a.Severity == rules.Warning && !alerting.IsAboutLagwatch(in.key))
}

func (b *Book) touch(in *incident) {
	in.isTouched = true
	b.unsaved[in] = true
}

// tell adds a transition of a warning or critical alert to its incident's story.
func (b *Book) tell(in *incident, t alerting.Transition) {
	a, rule := t.Alert, t.Alert.Labels["alertname"]
	if !in.isOpen() && t.Kind == alerting.Resolved {
		return
	} else if !in.isOpen() {
		b.begin(in, a)
	}
	b.touch(in)

	switch {
	case t.Kind == alerting.Resolved:
		in.Resolution = a.Annotations["resolution"]
		b.addBounded(in, Entry{Kind: Resolved, Text: rule + " resolved. " + a.Annotations["description"]})
		if heir := in.firing.get(t.Heir); heir != nil {
			b.relabel(in, heir.Alert)
		} else if t.Heir != "" {
			put(&in.heirs, t.Heir, true)
		}
		return
	case in.heirs[a.Fingerprint]:
		delete(in.heirs, a.Fingerprint)
		b.relabel(in, a)
	case t.Kind == alerting.Fired:
		in.fire(a)
		text := fmt.Sprintf("%s fired as %s. %s", rule, a.Severity, a.Annotations["description"])
		if step := a.Annotations["next_step"]; step != "" {
			text += " Next step: " + step
		}
		b.addBounded(in, Entry{Kind: Fired, Text: text})
	}
	b.noteDiagnosis(in, a.Diagnosis)
}

// begin opens an incident. While a receiver still has the page of the last, since that is flapping, it opens that one again.
func (b *Book) begin(in *incident, a alerting.Alert) {
	if !alerting.IsStorm(in.key) {
		in.storm = "" // one of info alerts
	}
	for _, c := range in.cursors {
		if in.ID != "" && c.Incident == in.ID && c.Severity > rules.Info {
			in.ClosedAt, in.Acknowledged = nil, nil
			return
		}
	}

	cluster := b.engine.Cluster
	summary := Summary{ID: newID(cluster.Name, in.key, a.FiredAt), Group: in.key, OnsetAt: a.ActiveAt, OpenedAt: a.FiredAt}
	in.story = story{Summary: summary, Earlier: in.stillNamed()}
	in.ID = cmp.Or(in.storm, in.ID) // a storm has had its id since it was founded
	b.relabel(in, a)
	if topic, isLog := strings.CutPrefix(in.key, alerting.LogPrefix); isLog {
		in.Group, in.Topic = "", topic
	}
	text := "The rule's condition began to hold."
	if onset := cluster.Onset(in.key); !onset.IsZero() && onset.Before(in.OnsetAt) {
		in.OnsetAt = onset.Truncate(time.Second)
		text = "It began to fall behind."
	}
	in.crowdWait = b.foreseeStorm(in)
	in.RebalancedAt = in.OnsetAt.Add(-chartLead)
	in.ChartedUntil = in.RebalancedAt
	b.add(in, Entry{At: in.OnsetAt, Kind: Onset, Text: text})
}

// relabel gives the summary an alert's labels. Whoever acknowledged the incident did so for its former owner.
func (b *Book) relabel(in *incident, a alerting.Alert) {
	labels := map[string]string{}
	for name, value := range a.Labels {
		if !slices.Contains(ownLabels, name) {
			labels[name] = value
		}
	}
	for name, value := range in.Labels {
		if labels[name] != value {
			in.addFormer(name, value)
		}
	}
	if team := labels[alerting.TeamLabel]; in.Labels != nil && team != in.Labels[alerting.TeamLabel] {
		in.Acknowledged = nil
		b.add(in, Entry{Kind: Owner, Text: "It now belongs to " + cmp.Or(team, "no team") + "."})
	}
	in.Cluster = b.engine.Cluster.Name
	in.Labels = labels
}

func (s *Summary) addFormer(name, value string) {
	s.Formerly = slices.Compact(slices.Sorted(slices.Values(append(slices.Clip(s.Formerly), name+"="+value))))
}

// fire files the incident under the alert that has made it most severe, since that is what paged.
func (s *story) fire(a alerting.Alert) {
	s.Rules = maps.Clone(s.Rules)
	put(&s.Rules, a.Labels["alertname"], s.Rules[a.Labels["alertname"]]+1)
	var worst rules.Severity
	_ = worst.UnmarshalText([]byte(s.Severity)) // it has none before its first alert
	if a.Severity > worst {
		s.Severity = a.Severity.String()
		s.Summary.Summary = a.Annotations["summary"]
	}
	if cause := a.Diagnosis.Cause; s.Cause == "" || (a.Severity > worst && explains(cause)) {
		s.Cause = cause
	}
}

func explains(cause string) bool { return cause != "" && cause != "none" && cause != "unknown" }

func (b *Book) noteDiagnosis(in *incident, d alerting.Diagnosis) {
	if d.Cause == "" || d.Cause == "none" { // a group that has recovered keeps the cause that it had
		return
	}
	if in.lastCause != "" && d.Cause != in.lastCause {
		b.addBounded(in, Entry{Kind: CauseChanged, Text: fmt.Sprintf("The cause changed from %s to %s.", in.lastCause, d.Cause)})
	}
	in.lastCause = d.Cause
	if !explains(in.Cause) {
		in.Cause = d.Cause
	}
	if link := cmp.Or(d.Link, &alerting.Link{}); link.Origin != in.Origin {
		text := "The origin no longer seems to be " + in.Origin + "."
		if link.Origin != "" {
			text = "The origin is " + link.Origin + ". " + link.Evidence
		}
		b.addBounded(in, Entry{Kind: Linked, Text: text})
		in.SetOrigin(link.Origin)
	}
	b.noteRelated(in, d.Link)
}

// noteRelated keeps the groups that it has, since a link loses those that recover. The link may be nil.
func (b *Book) noteRelated(in *incident, link *alerting.Link) {
	if link == nil || in.RelatedTruncated {
		return
	}
	related := append(make([]string, 0, storedRelated), in.Related...)
	for _, group := range link.Related {
		i, isKnown := slices.BinarySearch(related, group)
		if isKnown {
			continue
		}
		b.touch(in)
		if len(related) == storedRelated {
			in.RelatedTruncated = true
			break
		}
		related = slices.Insert(related, i, group)
	}
	if len(related) == len(in.Related) {
		return
	}
	if !slices.Equal(related, b.related) {
		b.related = slices.Clone(related)
	}
	in.Related = b.related
}

// continueStory adds what no transition tells of, and closes an incident whose last warning or critical alert has resolved.
func (b *Book) continueStory(in *incident) {
	if !in.isOpen() {
		return
	}
	firingRules := map[string]bool{}
	for _, a := range in.firing {
		if in.isTracked(a.Alert) {
			firingRules[a.Labels["alertname"]] = true
		}
	}
	isOver := len(firingRules) == 0
	b.noteFirings(in, firingRules)
	if g := b.engine.Cluster.Groups[in.key]; g != nil { // beyond a few related groups, one more causes no transition
		b.noteRelated(in, enginefleet.LinkOf(g))
	}
	for _, at := range b.engine.Cluster.RebalanceTimes(in.key) {
		// After a restart the same rebalance is dated by the broker's clock, and no longer by ours.
		if at.Sub(in.RebalancedAt) > time.Second {
			b.addBounded(in, Entry{At: at, Kind: Rebalanced, Text: "A rebalance moved some of its partitions."})
			in.RebalancedAt = at
			b.unsaved[in] = true
		}
	}
	if b.IsStored && (isOver || b.now.Sub(in.ChartedUntil) >= chartEvery) {
		b.noteChart(in, isOver)
	}
	if !isOver {
		in.Resolution = ""
		b.noteWaits(in, false)
		b.noteSilences(in)
		return
	}
	b.noteWaits(in, true)
	in.ClosedAt = new(b.now)
	in.Resolution = cmp.Or(in.Resolution, "unknown")
	if b.storms.firing[in.storm] > 0 { // its closing may be worded before the next survey
		b.storms.firing[in.storm]--
	}
	in.storm, in.crowdWait = "", 0
	b.add(in, Entry{Kind: Closed, Text: fmt.Sprintf("It ended as %s, after %s.", in.Resolution, human.Seconds(in.Lasted(b.now).Seconds()))})
	b.touch(in)
}

func (b *Book) noteChart(in *incident, isLast bool) {
	chart := series.NewLines(b.now)
	b.engine.Cluster.AddChartTo(chart, in.key)
	first := max(0, int(in.ChartedUntil.Sub(chart.From)/series.ChartStep))
	end := len(chart.Lag)
	if !isLast {
		end-- // the last step is not over
	}
	var points []Point
	for i := first; i < end; i++ {
		points = append(points, Point{
			series.CodeOf(chart.Lag[i].Number), series.CodeOf(chart.ProduceRate[i].Number), series.CodeOf(chart.ConsumeRate[i].Number),
		})
	}
	in.ChartedUntil = chart.From.Add(time.Duration(end) * series.ChartStep)
	if slices.ContainsFunc(points, func(p Point) bool { return p != Point{} }) {
		b.add(in, Entry{At: chart.From.Add(time.Duration(first) * series.ChartStep), Kind: Charted}).Points = points
	}
}

func (b *Book) noteSilences(in *incident) {
	var muting []string
	for _, s := range b.settings.Silences {
		if !in.isMutedBy(s, b.now) {
			continue
		}
		muting = append(muting, s.ID)
		if !slices.Contains(in.Silences, s.ID) {
			b.add(in, Entry{Kind: Silenced, Text: fmt.Sprintf("%s silenced it until %s (%s): %s",
				cmp.Or(s.Author, "Someone"), human.Minute(s.EndsAt), s.ID, s.Reason)})
		}
	}
	for _, id := range in.Silences {
		if !slices.Contains(muting, id) {
			b.add(in, Entry{Kind: Silenced, Text: "The silence " + id + " no longer holds it back."})
		}
	}
	if !slices.Equal(muting, in.Silences) {
		in.Silences = muting
		b.unsaved[in] = true
	}
}

// add dates an entry that has no time. Its result is valid until the next call.
func (b *Book) add(in *incident, e Entry) *Note {
	e.At = cmp.Or(e.At, b.now)
	e.Text = human.Shorten(strings.TrimSpace(e.Text), maxText)
	notes := &b.changes.Notes.Notes
	*notes = append(*notes, Note{ID: in.ID, Cluster: b.engine.Cluster.Name, Key: in.key, Decided: b.now, Entry: e})
	return &(*notes)[len(*notes)-1]
}

func (b *Book) addBounded(in *incident, e Entry) {
	in.Entries++
	if in.Entries == maxEntries+1 {
		e.Text = "There are too many alerts and rebalances to list the rest."
	}
	if in.Entries <= maxEntries+1 {
		b.add(in, e)
	}
}

// Open gives the summaries of the open incidents, in no order.
func (b *Book) Open() []Summary {
	summaries := make([]Summary, 0, len(b.incidents))
	for _, in := range b.incidents {
		if in.isOpen() {
			summaries = append(summaries, in.Summary)
		}
	}
	return summaries
}

// Acknowledge marks the open incident with some id or, if that is a storm, each of its incidents too. An earlier acknowledgement stands.
// Unless teams is nil, it marks only the incidents of those. It reports whether it has found any.
func (b *Book) Acknowledge(id, author string, teams []string) (found bool) {
	for _, in := range b.incidents {
		if !b.knowsTime || !in.isOpen() || (in.ID != id && in.storm != id) || (teams != nil && !slices.Contains(teams, in.Labels[alerting.TeamLabel])) {
			continue
		}
		found = true
		if in.Acknowledged == nil {
			in.Acknowledged = &Acknowledgement{At: b.now, Author: author, Severity: in.severity()}
			b.add(in, Entry{Kind: Acknowledged, Text: cmp.Or(author, "Someone") + " acknowledged it."})
			b.touch(in)
			b.urgent = append(b.urgent, in) // whoever asked is told that it has been saved
			b.review(in)
		}
	}
	return found
}
