package incident

import (
	"fmt"
	"slices"
	"time"

	"lagwatch/notifiers"
)

// Each message that becomes due is on its incident's timeline, and so is what becomes of it. Those that are delivered are counted.
// That holds even if the incident has closed by then, and its group has another.

// A decision is a message that has become due.
type decision struct {
	reason   notifiers.Reason
	incident string // the id; may be empty
	at       time.Time
}

func (c *cursor) decision() decision { return decision{c.Due, c.Incident, c.DueAt} }

func (d *Draft) decision() decision { return decision{d.Reason, d.Incident(), d.At} }

// summaryOf gives nil unless the id is that of the subject's incident, or of an earlier one that a receiver may yet hear of.
func (s *story) summaryOf(id string) *Summary {
	if i := slices.IndexFunc(s.Earlier, func(earlier Summary) bool { return earlier.ID == id }); i >= 0 {
		return &s.Earlier[i]
	}
	if id == "" || id != s.ID {
		return nil
	}
	return &s.Summary
}

// stillNamed gives the summaries that must outlast the beginning of another incident.
func (in *incident) stillNamed() (summaries []Summary) {
	for _, s := range append(slices.Clip(in.Earlier), in.Summary) {
		for _, c := range in.cursors {
			if s.ID != "" && c.Incident == s.ID {
				summaries = append(summaries, s)
				break
			}
		}
	}
	return summaries
}

// noteDecision is given the message that was due before a review of a cursor.
func (b *Book) noteDecision(in *incident, receiver string, v *view, before decision) {
	c := in.cursors[receiver]
	if before.reason == c.Due && before.incident == c.Incident {
		return
	}
	switch {
	case before.reason == "" || before.reason == finished:
	case c.isSending && c.overtaken == "": // it may still arrive
		c.overtaken = b.whyWithdrawn(in, receiver, v, before)
	default:
		b.noteWithdrawal(in, receiver, before, b.whyWithdrawn(in, receiver, v, before))
		c.hasFailed = false
	}
	if c.Due != "" {
		b.noteMessage(in, receiver, c.decision(), Entry{Kind: Paged, Text: "To " + nameOf(receiver) + ": " + string(c.Due) + "."})
	}
}

func (b *Book) whyWithdrawn(in *incident, receiver string, v *view, withdrawn decision) string {
	switch c := in.cursors[receiver]; {
	case c.Due != "" && c.Incident != withdrawn.incident && c.Incident != "":
		return "a message about the next incident takes its place"
	case c.Due != "":
		return "a later message takes its place"
	case !b.configured[receiver]:
		return "the receiver has left the config, or has another address"
	case c.InStorm:
		return "the message about its storm takes its place"
	case v.audible < v.open:
		return "a silence or a mute window holds it back"
	default:
		return "it is no longer due"
	}
}

func (b *Book) noteWithdrawal(in *incident, receiver string, d decision, why string) {
	b.noteMessage(in, receiver, d, Entry{Kind: Withdrawn, Text: fmt.Sprintf("Not delivered to %s (%s): %s.", nameOf(receiver), d.reason, why)})
}

// noteDelivery counts a message unless it was given up on, with an error.
func (b *Book) noteDelivery(d *Draft, at time.Time, err error) {
	in := d.in
	entry := Entry{At: at, Kind: Delivered, Text: fmt.Sprintf("Delivered to %s: %s.", d.Receiver, d.Reason)}
	switch s := in.summaryOf(d.Incident()); {
	case err != nil:
		entry.Error = err.Error()
		entry.Text = fmt.Sprintf("Not delivered to %s (%s): %v.", d.Receiver, d.Reason, err)
	case s == &in.Summary:
		s.countPage(d.Alerts)
		b.touch(in)
	case s != nil:
		s.countPage(d.Alerts)
		b.logSummary(s)
	}
	b.noteMessage(in, d.Receiver, d.decision(), entry)
}

// noteMessage files an entry no later than its incident's end, which is as far as a reader of the log looks.
func (b *Book) noteMessage(in *incident, receiver string, d decision, e Entry) {
	if d.incident == "" {
		return
	}
	e.Receiver = nameOf(receiver)
	n := b.add(in, e)
	n.ID, n.Decided, n.Closes = d.incident, d.at, d.reason == notifiers.Closed
	if s := in.summaryOf(d.incident); s != nil && s.ClosedAt != nil {
		n.Decided = notifiers.Earliest(n.Decided, *s.ClosedAt)
	}
}
