package slackapp

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
	"lagwatch/notifiers/incident"
	"lagwatch/notifiers/silence"
	"lagwatch/notifiers/slack"
)

const (
	// maxDeeds is how many a page lists.
	maxDeeds      = 6
	longestAuthor = 80 // characters
)

// A deed is an acknowledgement or a silence, as a page tells of it. It stays there after it has ended.
// It is stored as JSON, so its tags must not change.
type deed struct {
	Author  string    `json:"author"`
	At      time.Time `json:"at"`
	Silence string    `json:"silence,omitempty"` // its id; empty for an acknowledgement
	Until   time.Time `json:"until,omitzero"`
	Ended   bool      `json:"ended,omitempty"`
}

func (d deed) isAcknowledgement() bool { return d.Silence == "" }

// is allows for two replicas that have each started the same silence, a moment apart.
func (d deed) is(other deed) bool {
	if d.isAcknowledgement() {
		return other.isAcknowledgement() && d.At.Equal(other.At)
	}
	return d.Silence == other.Silence && d.At.Sub(other.At).Abs() < sameClickWithin
}

// deedsInForce lists what holds for an open incident now. A team's page of a storm shows what was done for the team's part.
func (r *receiver) deedsInForce(in incident.Summary, alert map[string]string, open map[notifiers.Subject]incident.Summary, silences []silence.Silence, now time.Time) (deeds []deed) {
	alert = silence.InStorm(alert, in.Storm)
	if in.IsStorm() && r.Team != "" {
		alert = map[string]string{silence.StormLabel: in.ID, alerting.TeamLabel: r.Team}
		for _, part := range open {
			ack := part.Acknowledged
			if part.Storm == in.ID && part.Labels[alerting.TeamLabel] == r.Team && ack != nil && (in.Acknowledged == nil || ack.At.After(in.Acknowledged.At)) {
				in.Acknowledged = ack
			}
		}
	}
	for _, s := range silences {
		if s.Mutes(alert, now) {
			deeds = append(deeds, deed{Author: human.Shorten(s.Author, longestAuthor), At: s.StartsAt, Silence: s.ID, Until: s.EndsAt})
		}
	}
	if ack := in.Acknowledged; ack != nil {
		deeds = append(deeds, deed{Author: human.Shorten(ack.Author, longestAuthor), At: ack.At})
	}
	return deeds
}

// record adds the deeds that are in force, and marks all others as ended.
func (p *page) record(inForce []deed) {
	all := slices.Clone(inForce)
	for _, old := range p.Deeds {
		if !slices.ContainsFunc(inForce, old.is) {
			old.Ended = true
			all = append(all, old)
		}
	}
	slices.SortFunc(all, func(a, b deed) int { return cmp.Or(a.weight()-b.weight(), oldestFirst(a, b)) })
	p.Deeds = all[max(0, len(all)-maxDeeds):]
	slices.SortFunc(p.Deeds, oldestFirst)
}

func oldestFirst(a, b deed) int { return cmp.Or(a.At.Compare(b.At), cmp.Compare(a.Silence, b.Silence)) }

// weight says which deeds to keep if there are too many. The acknowledgement decides which buttons there are.
func (d deed) weight() int {
	switch {
	case d.Ended:
		return 0
	case d.isAcknowledgement():
		return 2
	default:
		return 1
	}
}

func (p *page) isAcknowledged() bool {
	return slices.ContainsFunc(p.Deeds, func(d deed) bool { return d.isAcknowledgement() && !d.Ended })
}

func (p *page) lastDeedAt() time.Time {
	if len(p.Deeds) == 0 {
		return time.Time{}
	}
	return p.Deeds[len(p.Deeds)-1].At
}

// line gives the deed in Slack's markup.
func (d deed) line() string {
	author := slack.Inert(human.Printable(cmp.Or(d.Author, "Someone")), 2*longestAuthor)
	switch {
	case d.isAcknowledgement() && d.Ended:
		return "👀 " + author + " acknowledged it " + slack.Date(d.At) + ". It has got worse or come back since."
	case d.isAcknowledgement():
		return "👀 " + author + " acknowledged it " + slack.Date(d.At) + "."
	case d.Ended:
		return "🔔 " + author + " silenced it " + slack.Date(d.At) + ". That silence has ended."
	default:
		return "🔕 " + author + " silenced it until " + slack.Date(d.Until) + "."
	}
}
