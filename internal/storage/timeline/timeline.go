package timeline

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
	"lagwatch/notifiers/silence"
)

const (
	// A chart begins this long before its incident's onset, and is added to this often.
	chartLead  = 15 * time.Minute
	chartEvery = 5 * time.Minute
	// maxEntries bounds what alerts and rebalances add to one timeline. A rule on partitions can fire thousands of alerts.
	maxEntries = 500
	maxText    = 2000 // characters
)

func (t *Tracker) noteDiagnosis(in *open, d alerting.Diagnosis) {
	if d.Cause == "" || d.Cause == "none" { // a group that has recovered keeps the cause that it had
		return
	}
	if d.Cause != in.Cause {
		t.addBounded(in, Entry{At: t.now, Kind: CauseChanged, Text: fmt.Sprintf("The cause changed from %s to %s.", in.Cause, d.Cause)})
		in.Cause = d.Cause
	}
	if link := cmp.Or(d.Link, &alerting.Link{}); link.Origin != in.Origin {
		text := "The origin no longer seems to be " + in.Origin + "."
		if link.Origin != "" {
			text = "The origin is " + link.Origin + ". " + link.Evidence
		}
		t.addBounded(in, Entry{At: t.now, Kind: Linked, Text: text})
		in.Origin = link.Origin
	}
}

func (t *Tracker) notePage(m notifiers.Message) {
	in := t.open[m.Group]
	if in != nil {
		in.Pages++
		t.touched[m.Group] = in
	}
	if in != nil || m.Reason == notifiers.Closed {
		t.notes.Notes = append(t.notes.Notes, NoteOf(m, Entry{At: m.At, Kind: Paged, Text: fmt.Sprintf("To %s: %s.", m.Receiver, m.Reason)}))
	}
}

// NoteOf makes the note for an entry about a message.
func NoteOf(m notifiers.Message, e Entry) Note {
	e.Receiver = m.Receiver
	return Note{Cluster: m.Cluster, Key: m.Group, Decided: m.At, Closes: !m.Firing(), Entry: e}
}

func (t *Tracker) noteChart(in *open, isLast bool) {
	chart := series.NewLines(t.now)
	t.engine.Cluster.AddChartTo(chart, in.Group)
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
		t.add(in, Entry{At: chart.From.Add(time.Duration(first) * series.ChartStep), Kind: charted})
		t.notes.Notes[len(t.notes.Notes)-1].Points = points
	}
}

func (t *Tracker) noteSilences(key string, in *open) {
	var muting []string
	for _, s := range t.silences {
		if !in.isMutedBy(s, t.now) {
			continue
		}
		muting = append(muting, s.ID)
		if !slices.Contains(in.Silences, s.ID) {
			t.add(in, Entry{At: t.now, Kind: Silenced, Text: fmt.Sprintf("%s silenced it until %s (%s): %s",
				cmp.Or(s.Author, "Someone"), human.Minute(s.EndsAt), s.ID, s.Reason)})
		}
	}
	for _, id := range in.Silences {
		if !slices.Contains(muting, id) {
			t.add(in, Entry{At: t.now, Kind: Silenced, Text: "The silence " + id + " no longer holds it back."})
		}
	}
	if !slices.Equal(muting, in.Silences) {
		in.Silences = muting
		t.unsaved[key] = true
	}
}

func (in *open) isMutedBy(s silence.Silence, at time.Time) bool {
	for _, labels := range in.firing {
		if s.Mutes(labels, at) {
			return true
		}
	}
	return false
}

func (t *Tracker) add(in *open, e Entry) {
	e.Text = human.Shorten(strings.TrimSpace(e.Text), maxText)
	t.notes.Notes = append(t.notes.Notes, Note{Cluster: in.Cluster, Key: in.Key(), Decided: t.now, Entry: e})
}

func (t *Tracker) addBounded(in *open, e Entry) {
	in.Entries++
	if in.Entries == maxEntries+1 {
		e.Text = "There are too many alerts and rebalances to list the rest."
	}
	if in.Entries <= maxEntries+1 {
		t.add(in, e)
	}
}
