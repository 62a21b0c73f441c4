package engine

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"lagwatch/engine/diagnose"
)

// maxPlaces bounds each list of topics, partitions, hosts or client ids in an alert.
const maxPlaces = 100

// A report is what all the alerts of one group have in common: its cause, where that lies, and the next step.
type report struct {
	facts       diagnose.Facts
	diagnosis   Diagnosis
	annotations map[string]string
}

// sharedReport gives the report of the group that is being judged. It is made only once,
// because a large group can fire thousands of alerts in one step.
func (e *Engine) sharedReport(g *group) *report {
	if e.judgedReport == nil {
		e.judgedReport = e.newReport(g)
	}
	return e.judgedReport
}

func (e *Engine) newReport(g *group) *report {
	if g.log != nil { // a topic has no cause, so only its rule can say what to do
		return &report{annotations: map[string]string{}}
	}
	cause := g.diagnosis.Cause
	r := &report{facts: e.adviceFacts(g), diagnosis: g.storedDiagnosis(), annotations: map[string]string{}}
	r.annotate("cause", cause.String())
	r.annotate("next_step", cause.NextStep(r.facts))
	r.annotate("lagging_topics", g.laggingTopics()...)
	if e.runbook != "" {
		r.annotate("runbook_url", e.runbook+"#"+cause.String())
	}
	if r.facts.Broker != noLeader {
		r.annotate("broker", fmt.Sprint(r.facts.Broker))
	}
	r.annotate("framework", g.framework.String())
	if link := r.diagnosis.Link; link != nil {
		r.annotate("origin", link.Origin)
		r.annotate("related", link.Related...)
	}

	r.annotatePartitions(g.places)
	if !cause.ProducerAtFault() {
		r.annotateOwners(g.places)
	} else if r.facts.Place != nil {
		r.annotate("transactional_id", r.facts.Place.TransactionalID)
	}
	return r
}

// annotate sets an annotation to a list of values, without those that repeat the one before. An empty list sets none.
func (r *report) annotate(name string, values ...string) {
	if joined := strings.Join(slices.Compact(values), ","); joined != "" {
		r.annotations[name] = joined
	}
}

// annotatePartitions writes each partition as "3" if they are all of one topic, and otherwise as "orders:3".
func (r *report) annotatePartitions(places []place) {
	severalTopics := slices.ContainsFunc(places, func(p place) bool { return p.subscription != places[0].subscription })
	var topics, partitions []string
	for _, p := range places {
		partition := strconv.Itoa(int(p.position.partition))
		if severalTopics {
			partition = p.topic() + ":" + partition
		}
		topics = append(topics, p.topic())
		partitions = append(partitions, partition)
	}
	r.annotate("topics", topics...)
	r.annotate("partitions", partitions...)
}

func (r *report) annotateOwners(places []place) {
	var hosts, clientIDs []string
	for _, p := range places {
		if p.owner != nil {
			hosts = append(hosts, p.owner.Host)
			clientIDs = append(clientIDs, p.owner.ClientID)
		}
	}
	slices.Sort(hosts)
	slices.Sort(clientIDs)
	r.annotate("hosts", hosts...)
	r.annotate("client_ids", clientIDs...)
}

func (g *group) laggingTopics() (names []string) {
	for _, s := range g.topics {
		if !s.abandoned && s.reading.urgency() >= diagnose.HealthyWithin.Seconds() && len(names) < maxPlaces {
			names = append(names, s.topic.name)
		}
	}
	return names
}

// alert renders a pending or firing alert as it stands.
func (r *report) alert(s subject, a *alert) Alert {
	annotations := maps.Clone(r.annotations)
	annotations["description"] = s.describe(r.facts)
	if a.isFiring() && a.timer.hasStarted() && s.group.diagnosis.Cause == diagnose.None {
		annotations["next_step"] = "Its condition no longer holds. The alert closes by itself if that lasts."
	}
	rendered := s.render(a, annotations)
	rendered.Diagnosis = r.diagnosis
	return rendered
}
