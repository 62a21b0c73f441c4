package notifiers

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
	"lagwatch/rules"
)

// A Record is what a policy must remember of one group across a restart.
type Record struct {
	Cluster, Group string
	Data           []byte // nil if the group's record should be deleted
}

// storedGroup is the JSON in a Record's Data.
type storedGroup struct {
	Cluster   string               `json:"cluster"`
	Group     string               `json:"group"`
	Firing    []engine.Alert       `json:"firing"`
	Incidents map[string]*incident `json:"incidents"`
	Cause     string               `json:"cause"`
	CauseAt   time.Time            `json:"cause_at"`

	Acknowledged rules.Severity `json:"acknowledged,omitzero"`
}

// TakeRecords returns the records that have changed since it was last called. The caller must save them, together
// with the messages of the same steps, before it sends those messages.
func (p *Policy) TakeRecords() []Record {
	var records []Record
	for key := range p.unsaved {
		r := Record{Cluster: key.cluster, Group: key.group}
		if g := p.groups[key]; g != nil {
			r.Data = g.marshal(key)
		}
		records = append(records, r)
	}
	clear(p.unsaved)
	return records
}

func (g *groupState) marshal(key groupKey) []byte {
	stored := storedGroup{
		Cluster:   key.cluster,
		Group:     key.group,
		Firing:    slices.Collect(maps.Values(g.firing)),
		Incidents: g.incidents,
		Cause:     g.cause,
		CauseAt:   g.causeAt,

		Acknowledged: g.acknowledged,
	}
	sortAlerts(stored.Firing)
	data, _ := json.Marshal(stored) // none of its types can fail to marshal
	return data
}

// Restore loads the Data of a saved record. It returns the group's firing alerts, which the engine needs too.
func (p *Policy) Restore(data []byte) ([]engine.Alert, error) {
	var stored storedGroup
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}

	g := p.ensureGroup(groupKey{stored.Cluster, stored.Group})
	g.cause = stored.Cause
	g.causeAt = stored.CauseAt
	g.acknowledged = stored.Acknowledged
	for _, a := range stored.Firing {
		g.link = linkStateOf(a)
		g.firing[a.Fingerprint] = a
		g.destinations[a.Fingerprint] = p.routing.Destinations(a.Labels)
	}
	for receiver, in := range stored.Incidents {
		if in != nil && in.Notified != nil {
			g.incidents[receiver] = in
		}
	}
	p.reviewAll = true
	return stored.Firing, nil
}

// Release forgets the groups that another replica's policy is about to take over. It notifies nobody.
func (p *Policy) Release(released func(group string) bool) {
	maps.DeleteFunc(p.groups, func(key groupKey, _ *groupState) bool { return released(key.group) })
	maps.DeleteFunc(p.unsaved, func(key groupKey, _ bool) bool { return released(key.group) })
	clear(p.muting) // or a group that has merely moved would seem to have caught up, and end its silence
	p.reviewAll = true
}

// plainMessage has a Message's fields without its MarshalJSON method, which writes the webhook's body.
type plainMessage Message

type storedMessage struct {
	plainMessage
	News []string `json:"news,omitempty"`
}

// MarshalBinary returns the form in which an unsent message is stored.
func (m Message) MarshalBinary() ([]byte, error) {
	stored := storedMessage{plainMessage: plainMessage(m)}
	if m.Reason != Opened { // all of an opening is news
		stored.News = m.news
	}
	return json.Marshal(stored)
}

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (m *Message) UnmarshalBinary(data []byte) error {
	var stored storedMessage
	err := json.Unmarshal(data, &stored)
	*m = Message(stored.plainMessage)
	m.news = stored.News
	return err
}
