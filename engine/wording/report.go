// Package wording writes what an alert says: its description, its annotations, and how it ended.
// The advice for each cause is in package diagnose, and this package gives that its facts.
package wording

import (
	"slices"
	"strconv"
	"strings"
	"unique"

	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose"
	"lagwatch/engine/fleet"
	"lagwatch/engine/measure"
	"lagwatch/engine/model"
)

// A Report is what all the alerts of one group have in common: its cause, where that lies, and the next step.
// A large group can fire thousands of alerts in one step, so they share one.
type Report struct {
	facts          diagnose.Facts
	groupsOnBroker int // that lag only on facts.Broker
	diagnosis      alerting.Diagnosis
	nextStep       string
	annotations    []annotation
}

type annotation struct{ name, value string }

// Links are what alerts need in order to lead somewhere. Either may be empty.
type Links struct {
	Runbook      string   // the URL of a page with an anchor for each cause
	ClusterFlags []string // by which a command reaches the cluster
}

// NewReport is for a group or a log as it stands now.
func NewReport(whole measure.Subject, f *fleet.Fleet, links Links) *Report {
	g := whole.Group
	if g == nil { // a topic has no cause, so only its rule can say what to do
		return &Report{}
	}
	cause := g.Diagnosis.Cause
	broker, groups := f.Suspect(g)
	r := &Report{facts: adviceFacts(whole, broker), groupsOnBroker: groups, diagnosis: storedDiagnosis(g), annotations: make([]annotation, 0, 12)}
	r.annotate("cause", cause.String())
	r.nextStep = cause.NextStep(r.facts)
	r.annotate("next_step", r.nextStep)
	r.annotate("lagging_topics", laggingTopics(g)...)
	if links.Runbook != "" {
		r.annotate("runbook_url", links.Runbook+"#"+cause.String())
	}
	r.annotateCommands(whole.Meter.Cluster, g, links.ClusterFlags)
	if r.facts.Broker != diagnose.NoLeader {
		r.annotate("broker", strconv.Itoa(int(r.facts.Broker)))
	}
	r.annotate("framework", g.Framework().String())
	if link := r.diagnosis.Link; link != nil {
		r.annotate("origin", link.Origin)
		r.annotate("related", link.Related...)
	}

	r.annotatePartitions(g.Places.Get())
	if !cause.ProducerAtFault() {
		r.annotateOwners(g.Places.Get())
	} else if r.facts.Place != nil {
		r.annotate("transactional_id", r.facts.Place.TransactionalID)
	}
	return r
}

// annotate sets an annotation to a list of values, without those that repeat the one before. An empty list sets none.
func (r *Report) annotate(name string, values ...string) {
	const worthSharing = 200 // bytes
	joined := strings.Join(slices.Compact(values), ",")
	if len(joined) >= worthSharing { // in a storm, thousands of groups have the same advice and the same related groups
		joined = unique.Make(joined).Value()
	}
	if joined != "" {
		r.annotations = append(r.annotations, annotation{name, joined})
	}
}

// annotatePartitions writes each partition as "3" if they are all of one topic, and otherwise as "orders:3".
func (r *Report) annotatePartitions(places []model.Place) {
	severalTopics := slices.ContainsFunc(places, func(p model.Place) bool { return p.Subscription != places[0].Subscription })
	topics, partitions := make([]string, 0, len(places)), make([]string, 0, len(places))
	for _, p := range places {
		partition := strconv.Itoa(int(p.Position.Partition))
		if severalTopics {
			partition = p.Topic() + ":" + partition
		}
		topics = append(topics, p.Topic())
		partitions = append(partitions, partition)
	}
	r.annotate("topics", topics...)
	r.annotate("partitions", partitions...)
}

func (r *Report) annotateOwners(places []model.Place) {
	var hosts, clientIDs []string
	for _, p := range places {
		if p.Owner != nil {
			hosts = append(hosts, p.Owner.Host)
			clientIDs = append(clientIDs, p.Owner.ClientID)
		}
	}
	slices.Sort(hosts)
	slices.Sort(clientIDs)
	r.annotate("hosts", hosts...)
	r.annotate("client_ids", clientIDs...)
}

func laggingTopics(g *model.Group) (names []string) {
	for _, s := range g.Topics {
		if !s.Abandoned && s.Reading.Urgency() >= diagnose.HealthyWithin.Seconds() && len(names) < model.MaxPlaces {
			names = append(names, s.Topic.Name)
		}
	}
	return names
}

// NextStep says what to do about the group's cause.
func (r *Report) NextStep() string { return r.nextStep }

// Alert renders a pending or firing alert as it stands.
func (r *Report) Alert(s measure.Subject, a *alerting.Instance) alerting.Alert {
	annotations := make(map[string]string, len(r.annotations)+2) // with a description and a summary
	for _, common := range r.annotations {
		annotations[common.name] = common.value
	}
	annotations["description"] = r.Describe(s)
	if a.IsFiring() && a.Timer.HasStarted() && s.Cause() == diagnose.None {
		annotations["next_step"] = "Its condition no longer holds. The alert closes by itself if that lasts."
	}
	rendered := render(s, a, annotations)
	if a.OrphanedAt != 0 {
		annotations["description"] += " Its rule has gone, so it closes once it has caught up, or another rule fires in its place."
	}
	rendered.Diagnosis = r.diagnosis
	return rendered
}

// storedDiagnosis gives a group's diagnosis in the form that outlasts a restart.
func storedDiagnosis(g *model.Group) alerting.Diagnosis {
	d := alerting.Diagnosis{Cause: g.Diagnosis.Cause.String(), Link: fleet.LinkOf(g)}
	for _, p := range g.Places.Get() {
		d.Add(p.Topic(), p.Position.Partition)
	}
	return d
}
