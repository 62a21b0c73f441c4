package notifiers

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"lagwatch/engine"
)

// A Record is what a policy must remember of one group across a restart.
type Record struct {
	Cluster, Group string
	Data           []byte // nil if there is nothing any more
}

type storedTrouble struct {
	Cluster   string               `json:"cluster"`
	Group     string               `json:"group"`
	Firing    []engine.Alert       `json:"firing"`
	Incidents map[string]*incident `json:"incidents"`
	Cause     string               `json:"cause"`
	CauseAt   time.Time            `json:"cause_at"`
}

// TakeRecords gives those that have changed since it was last called. They must be saved,
// together with the messages of the same steps, before those are sent.
func (p *Policy) TakeRecords() []Record {
	var records []Record
	for key := range p.unsaved {
		r := Record{Cluster: key.cluster, Group: key.group}
		if t := p.open[key]; t != nil {
			firing := slices.Collect(maps.Values(t.firing))
			sortAlerts(firing)
			r.Data, _ = json.Marshal(storedTrouble{key.cluster, key.group, firing, t.incidents, t.cause, t.causeAt}) // nothing in it can fail
		}
		records = append(records, r)
	}
	clear(p.unsaved)
	return records
}

// Restore takes back a record's data, and gives its firing alerts, which the engine needs too.
func (p *Policy) Restore(data []byte) ([]engine.Alert, error) {
	var stored storedTrouble
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}
	t := p.trouble(groupKey{stored.Cluster, stored.Group})
	t.cause = stored.Cause
	t.causeAt = stored.CauseAt
	p.changed = true
	for _, a := range stored.Firing {
		t.firing[a.Fingerprint], t.routed[a.Fingerprint] = a, p.routing.Destinations(a.Labels)
	}
	for receiver, in := range stored.Incidents {
		if in != nil && in.Told != nil && slices.Contains(p.routing.Receivers, receiver) {
			t.incidents[receiver] = in
		}
	}
	return stored.Firing, nil
}

// Release forgets groups that another policy is to take over, and tells nobody.
func (p *Policy) Release(released func(group string) bool) {
	maps.DeleteFunc(p.open, func(key groupKey, _ *trouble) bool { return released(key.group) })
	maps.DeleteFunc(p.unsaved, func(key groupKey, _ bool) bool { return released(key.group) })
	clear(p.holding) // a group that has left has not caught up
	p.changed = true
}

// storedMessage has a Message's fields without its MarshalJSON, which is the webhook's.
type storedMessage Message

// MarshalBinary gives a message as it is stored while it is unsent.
func (m Message) MarshalBinary() ([]byte, error) { return json.Marshal(storedMessage(m)) }

// UnmarshalBinary implements [encoding.BinaryUnmarshaler].
func (m *Message) UnmarshalBinary(data []byte) error {
	return json.Unmarshal(data, (*storedMessage)(m))
}
