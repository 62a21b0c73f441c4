package incident

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"time"

	"lagwatch/internal/text/human"
	"lagwatch/notifiers"
)

// A Draft is a message that is being sent. Its receiver gets no other about that incident until the draft has ended.
type Draft struct {
	notifiers.Message

	in      *incident
	cursor  *cursor
	gist    gist
	hasNews bool
}

// Draft words what a receiver at some address does not know of a subject. It is nil if the receiver is not behind.
func (b *Book) Draft(key, receiver, address string) *Draft {
	in := b.incidents[key]
	if in == nil || in.cursors[receiver] == nil {
		return nil
	}
	c := in.cursors[receiver]
	if c.isSending || (c.Address != address && c.Address != "") { // the receiver will be found behind again, once that is over
		return nil
	}
	b.review(in)
	if c.Due == "" {
		return nil
	}

	c.isSending = true
	b.urgent = append(b.urgent, in)
	return b.draftFor(in, receiver)
}

// DeliverAll is for a replay, in which each message arrives as soon as it is due. It gives those messages.
func (b *Book) DeliverAll(behind []Behind) (messages []notifiers.Message) {
	for _, one := range behind {
		if d := b.Draft(one.Group, one.Receiver, one.Address); d != nil {
			messages = append(messages, d.Message)
			b.Finish(d, b.now, nil)
		}
	}
	return messages
}

// Preview gives the message that a receiver is behind on, and changes nothing.
func (b *Book) Preview(key, receiver string) (m notifiers.Message, isBehind bool) {
	if in := b.incidents[key]; in != nil && in.cursors[receiver] != nil && in.cursors[receiver].Due != "" {
		m = b.draftFor(in, receiver).Message
	}
	return m, len(m.Alerts) > 0
}

func (b *Book) draftFor(in *incident, receiver string) *Draft {
	c := in.cursors[receiver]
	d := &Draft{Message: b.headingOf(in, receiver, c), in: in, cursor: c}
	d.gist = gist{SentAt: c.DueAt, Cause: in.cause, Link: in.link}
	d.Alerts = slices.Collect(maps.Values(c.Resolved))
	if c.Due != notifiers.Closed {
		views, _ := b.viewsOf(in)
		d.gist.Groups = views[receiver].groups
		for _, a := range views[receiver].alerts {
			d.Alerts = append(d.Alerts, a.Alert)
			d.gist.Severity = max(d.gist.Severity, a.Severity)
			d.hasNews = d.hasNews || c.Unsure[a.Fingerprint]
		}
	}
	notifiers.SortAlerts(d.Alerts)
	for i := range d.Alerts {
		d.Alerts[i].Annotations = withIDs(d.Alerts[i].Annotations, in, c)
	}
	if left := b.storms.firing[in.Storm]; left > 0 && c.Due == notifiers.Closed && c.wasInStorm(in) {
		d.Alerts[0].Annotations["description"] += " The storm that it was part of goes on, with " + human.Count(float64(left), "group") + "."
	}
	return d
}

func withIDs(annotations map[string]string, in *incident, c *cursor) map[string]string {
	if c.Incident == "" {
		return annotations
	}
	annotations = maps.Clone(annotations)
	put(&annotations, notifiers.IncidentAnnotation, c.Incident)
	if c.wasInStorm(in) {
		annotations[notifiers.StormAnnotation] = in.Storm
	}
	return annotations
}

// headingOf gives the message that is due, without its alerts.
func (b *Book) headingOf(in *incident, receiver string, c *cursor) notifiers.Message {
	m := notifiers.Message{
		Receiver: nameOf(receiver), Cluster: b.engine.Cluster.Name, Group: in.key, Key: c.Key, At: c.DueAt, Reason: c.Due,
		Since: c.Since, Reopened: c.Reopened, Onset: in.onsetFor(c), FirstOnset: cmp.Or(c.Onset, c.Since), ExternalURL: b.settings.ExternalURL,
	}
	m.ManyClusters = b.settings.ManyClusters && m.Cluster != ""
	// A receiver's alerts can all end while the incident goes on for others.
	switch s, endedAt := in.summaryOf(c.Incident), later(c.ResolvedAt, c.Since); {
	case c.Due != notifiers.Closed:
	case s != nil:
		m.Lasted = s.Lasted(endedAt)
	default:
		m.Lasted = endedAt.Sub(c.Since)
	}
	return m
}

func (in *incident) onsetFor(c *cursor) time.Time {
	if s := in.summaryOf(c.Incident); s != nil {
		return s.OnsetAt
	}
	return c.Since
}

// IsWanted is false once a draft has become untrue or has been silenced. One that merely lacks some news is still wanted.
func (b *Book) IsWanted(d *Draft) bool {
	c := d.cursor
	if d.in.isReleased || c.Due == "" || (c.Due == notifiers.Closed) == d.Firing() {
		return false
	}
	views, _ := b.viewsOf(d.in)
	for receiver, v := range views {
		if d.in.cursors[receiver] == c && d.Firing() {
			return slices.ContainsFunc(v.alerts, func(a *firingAlert) bool { return a.Severity >= d.gist.Severity })
		}
	}
	return true
}

// Finish ends a draft that was delivered at some time or, if err is not nil, given up on.
func (b *Book) Finish(d *Draft, at time.Time, err error) {
	in, c := d.in, d.cursor
	c.gist = d.gist
	if d.hasNews {
		c.DeliveredAt, c.Error = at, ""
	}
	for _, a := range d.Alerts {
		if notifiers.IsFiring(a) {
			delete(c.Unsure, a.Fingerprint)
		} else if !c.Firing[a.Fingerprint] {
			delete(c.Resolved, a.Fingerprint)
			delete(c.Unsure, a.Fingerprint)
		}
	}

	if len(c.Unsure) == 0 { // an empty map keeps its room
		c.Unsure = nil
	}
	if err != nil {
		c.Error = err.Error()
	}
	b.noteDelivery(d, at, err)
	b.unsaved[in] = true
	c.hasFailed = false
	c.hasChanged = true // whatever is due now is another message
	if c.overtaken == "" {
		c.Due = finished
	}
	b.end(d)
}

// finished stands for a reason until the next review, which then reports that the receiver is no longer behind.
const finished notifiers.Reason = "finished"

// Postpone ends a draft that will be tried again. err is nil unless the attempt has failed.
func (b *Book) Postpone(d *Draft, at time.Time, err error) {
	if err != nil && !d.cursor.hasFailed {
		d.cursor.hasFailed = true
		text := fmt.Sprintf("Not delivered to %s (%s), and will be tried again: %v.", d.Receiver, d.Reason, err)
		b.noteMessage(d.in, d.Receiver, d.decision(), Entry{At: at, Kind: Delayed, Text: text})
	}
	if why := d.cursor.overtaken; why != "" {
		b.noteWithdrawal(d.in, d.Receiver, d.decision(), why)
		d.cursor.hasFailed = false
	}
	b.end(d)
}

func (b *Book) end(d *Draft) {
	d.cursor.isSending, d.cursor.overtaken = false, ""
	b.urgent = append(b.urgent, d.in)
	if !d.in.isReleased {
		b.review(d.in)
	}
}
