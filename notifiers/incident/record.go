package incident

import (
	"cmp"
	"encoding/json"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

const (
	// storedRelated is how many related groups an alert or a summary is stored with. After a restart, the engine finds an alert's others again.
	storedRelated = 20
	// recordsPerSecond spreads the saving of a storm, which would otherwise hold several copies of all its incidents at once.
	recordsPerSecond = 1000
)

// A Record is what a book must remember of one subject across a restart. A part that is nil is to be deleted.
type Record struct {
	Key           string // see [alerting.Alert.Incident]
	Alerts, Story []byte
	// Unsent is only read. Earlier releases stored each message that waited, where there is now a cursor that is behind.
	Unsent [][]byte
}

// storedAlerts is the JSON in a Record's Alerts.
type storedAlerts struct {
	Cluster string             `json:"cluster"`
	Group   string             `json:"group"`
	Firing  []alerting.Alert   `json:"firing"`
	Cursors map[string]*cursor `json:"incidents"`
	Cause   string             `json:"cause"`
	CauseAt time.Time          `json:"cause_at"`
	Storm   string             `json:"storm,omitempty"`

	Acknowledged rules.Severity `json:"acknowledged,omitzero"` // only read; it is now part of the story
}

// Take gives the changes, and forgets them. Of very many records it gives only some, and always those that a draft rests on.
func (b *Book) Take() Changes {
	for in := range b.unsaved {
		if b.taken >= recordsPerSecond {
			break
		}
		b.taken++
		b.urgent = append(b.urgent, in)
	}
	for _, in := range b.urgent {
		if in.isTouched {
			in.isTouched = false
			b.logSummary(&in.Summary)
		}
		if b.unsaved[in] {
			delete(b.unsaved, in)
			b.changes.Records = append(b.changes.Records, b.recordOf(in))
		}
	}
	changes := b.changes
	b.changes, b.urgent = Changes{}, nil
	return changes
}

func (b *Book) logSummary(s *Summary) {
	s.UpdatedAt = later(s.UpdatedAt, b.now) // the clock may have been set back
	b.changes.Notes.Summaries = append(b.changes.Notes.Summaries, *s)
}

// SaveAll has the next Take give all that is known of some incidents, as before they move or lagwatch stops.
func (b *Book) SaveAll(wanted func(key string) bool) {
	for key, in := range b.incidents {
		if in.isOpen() && wanted(key) {
			b.noteChart(in, true)
			b.noteWaits(in, true)
		}
	}
	b.urgent = slices.AppendSeq(b.urgent, maps.Keys(b.unsaved))
}

func (b *Book) recordOf(in *incident) Record {
	r := Record{Key: in.key}
	if successor := b.incidents[in.key]; successor != nil && !in.isReleased {
		in = successor // it has ended and begun again since the last record
	}
	if in.isOver() || !b.IsStored {
		return r
	}
	stored := storedAlerts{Cluster: b.engine.Cluster.Name, Group: in.key, Cursors: in.cursors, Cause: in.cause, CauseAt: in.causeAt, Storm: in.storm}
	for _, a := range in.firing {
		stored.Firing = append(stored.Firing, withFewRelated(a.Alert))
	}
	notifiers.SortAlerts(stored.Firing)
	r.Alerts, _ = json.Marshal(stored) // none of its types can fail to marshal
	if in.ID != "" {
		r.Story, _ = json.Marshal(in.story)
	}
	return r
}

func withFewRelated(a alerting.Alert) alerting.Alert {
	if link := a.Diagnosis.Link; link != nil && len(link.Related) > storedRelated {
		link = new(*link)
		link.Related = link.Related[:storedRelated]
		a.Diagnosis.Link = link
		a.Annotations = maps.Clone(a.Annotations)
		put(&a.Annotations, "related", strings.Join(link.Related, ","))
	}
	return a
}

// Restore loads records, which may have been saved while the cluster had another name. It returns the firing alerts, for the engine.
func (b *Book) Restore(records []Record) (firing []alerting.Alert, err error) {
	for _, r := range records {
		alerts, err := b.restore(r)
		if err != nil {
			return nil, err
		}
		firing = append(firing, alerts...)
	}
	return firing, nil
}

func (b *Book) restore(r Record) ([]alerting.Alert, error) {
	var stored storedAlerts
	if err := json.Unmarshal(r.Alerts, &stored); err != nil && r.Alerts != nil {
		return nil, err
	}
	in := b.ensure(r.Key)
	in.cause, in.causeAt, in.lastCause, in.storm = stored.Cause, stored.CauseAt, stored.Cause, stored.Storm
	b.reviewAll = true
	if json.Unmarshal(r.Story, &in.story) == nil {
		b.touch(in) // so that it is logged again, in case the last run was killed before it could be
	}
	if in.ID != "" && in.Cluster != b.engine.Cluster.Name {
		in.addFormer("cluster", in.Cluster)
		in.Cluster = b.engine.Cluster.Name
	}
	if ack := in.Acknowledged; ack != nil {
		ack.Severity = cmp.Or(ack.Severity, stored.Acknowledged)
	}

	slices.SortStableFunc(stored.Firing, func(x, y alerting.Alert) int { return x.FiredAt.Compare(y.FiredAt) })
	lacksStory := !in.isOpen() // as after an upgrade from the first release
	for _, a := range stored.Firing {
		if lacksStory && in.isTracked(a) {
			b.now = later(b.now, a.FiredAt)
			b.tell(in, alerting.Transition{Kind: alerting.Fired, Alert: alerting.Migrate(a)})
		}
		in.link = linkStateOf(a)
		in.firing.put(a)
	}
	in.SetOrigin(in.Origin) // an earlier release stored neither the origin's group nor the firings
	in.Firings = in.knownFirings()
	maps.Copy(in.cursors, stored.Cursors)
	maps.DeleteFunc(in.cursors, func(_ string, c *cursor) bool { return c == nil })
	err := b.restoreUnsent(in, r.Unsent)
	for receiver, c := range in.cursors {
		if c.Key == "" && !c.isBlank() { // it is from an earlier release
			c.Key = notifiers.Message{Receiver: receiver, Cluster: cmp.Or(stored.Cluster, b.engine.Cluster.Name), Group: in.key}.GroupKey()
			c.Incident, c.DeliveredAt = in.ID, c.SentAt
			b.unsaved[in] = true
		}
	}
	if alerting.IsStorm(in.key) {
		return nil, err
	}
	return stored.Firing, err
}

// An unsent is a message that an earlier release had stored. Its cursor, if it still has one, counts it as delivered.
type unsent struct {
	Receiver string           `json:"receiver"`
	At       time.Time        `json:"at"`
	Reason   notifiers.Reason `json:"reason"`
	Since    time.Time        `json:"since"`
	Reopened int              `json:"reopened"`
	Alerts   []alerting.Alert `json:"alerts"`
	Serial   uint64           `json:"serial"`
}

// restoreUnsent sets the cursors back to before such messages.
func (b *Book) restoreUnsent(in *incident, values [][]byte) error {
	messages := make([]unsent, len(values))
	for i, value := range values {
		if err := json.Unmarshal(value, &messages[i]); err != nil {
			return err
		}
	}
	slices.SortFunc(messages, func(x, y unsent) int { return cmp.Compare(x.Serial, y.Serial) })
	for _, m := range messages {
		c := cmp.Or(in.cursors[m.Receiver], &cursor{Since: m.Since, Reopened: m.Reopened})
		in.cursors[m.Receiver] = c
		c.Due, c.DueAt, c.SentAt, c.ResolvedAt = m.Reason, m.At, time.Time{}, cmp.Or(c.ResolvedAt, m.At)
		switch m.Reason {
		case notifiers.Opened, notifiers.Closed:
			c.Severity = 0
		case notifiers.Escalated:
			c.Severity = max(c.Severity, rules.Info) - 1
		default:
		}
		for _, a := range m.Alerts {
			if in.firing.get(a.Fingerprint) != nil {
				c.doubt(a.Fingerprint)
			} else if !notifiers.IsFiring(a) {
				put(&c.Resolved, a.Fingerprint, a)
			}
		}
		b.unsaved[in] = true
		b.urgent = append(b.urgent, in)
	}
	return nil
}

// Release forgets the incidents that another replica is about to take over, with their shards. It notifies nobody.
func (b *Book) Release(shards []int32, released func(key string) bool) {
	maps.DeleteFunc(b.incidents, func(key string, in *incident) bool {
		in.isReleased = released(key)
		return in.isReleased
	})
	b.storms.shards = slices.DeleteFunc(slices.Clone(b.storms.shards), func(shard int32) bool { return slices.Contains(shards, shard) })
	clear(b.muting) // or a group that has merely moved would seem to have caught up, and end its silence
	b.reviewAll = true
	b.surveySoon()
}
