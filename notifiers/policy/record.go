package policy

import (
	"encoding/json"
	"maps"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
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
	Firing    []alerting.Alert     `json:"firing"`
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
		r := Record{Cluster: key.Cluster, Group: key.Group}
		if g := p.groups[key]; g != nil {
			r.Data = g.marshal(key)
		}
		records = append(records, r)
	}
	clear(p.unsaved)
	return records
}

func (g *groupState) marshal(key notifiers.Subject) []byte {
	stored := storedGroup{
		Cluster:   key.Cluster,
		Group:     key.Group,
		Firing:    slices.Collect(maps.Values(g.firing)),
		Incidents: g.incidents,
		Cause:     g.cause,
		CauseAt:   g.causeAt,

		Acknowledged: g.acknowledged,
	}
	notifiers.SortAlerts(stored.Firing)
	data, _ := json.Marshal(stored) // none of its types can fail to marshal
	return data
}

// Restore loads the Data of a saved record. It returns the group's firing alerts, which the engine needs too.
func (p *Policy) Restore(data []byte) ([]alerting.Alert, error) {
	var stored storedGroup
	if err := json.Unmarshal(data, &stored); err != nil {
		return nil, err
	}

	g := p.ensureGroup(notifiers.Subject{Cluster: stored.Cluster, Group: stored.Group})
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
	maps.DeleteFunc(p.groups, func(key notifiers.Subject, _ *groupState) bool { return released(key.Group) })
	maps.DeleteFunc(p.unsaved, func(key notifiers.Subject, _ bool) bool { return released(key.Group) })
	clear(p.muting) // or a group that has merely moved would seem to have caught up, and end its silence
	p.reviewAll = true
}
