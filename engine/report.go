package engine

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"lagwatch/internal/human"
	"lagwatch/rules"
)

// maxPlaces bounds each list of topics, partitions, hosts or client ids in an alert.
const maxPlaces = 100

// A report is a group's diagnosis, on which all of its alerts agree.
type report struct {
	subject // the whole group
	shared  map[string]string
}

// report is made once while a group is judged, since a large one can fire thousands of alerts.
func (e *Engine) report(g *group) *report {
	if e.judgedReport == nil {
		e.judgedReport = e.newReport(g)
	}
	return e.judgedReport
}

func (e *Engine) newReport(g *group) *report {
	r := &report{subject: subject{engine: e, group: g}}
	r.shared = map[string]string{"cause": g.cause.String(), "next_step": r.nextStep()}
	if e.runbook != "" {
		r.shared["runbook_url"] = e.runbook + "#" + g.cause.String()
	}
	if _, blamed := e.suspects.blames(g.leader); blamed {
		r.shared["broker"] = fmt.Sprint(g.leader)
	}
	if g.cause == causeOpenTransaction && len(g.places) > 0 && g.places[0].log.holder != "" {
		r.shared["transactional_id"] = g.places[0].log.holder
	}
	var lagging []string
	for s := range r.subscriptions() {
		if s.reading.behind >= wellWithin.seconds() && len(lagging) < maxPlaces {
			lagging = append(lagging, s.topic.name)
		}
	}
	if len(lagging) > 0 {
		r.shared["lagging_topics"] = strings.Join(lagging, ",")
	}
	r.listPlaces()
	return r
}

func (r *report) listPlaces() {
	var topics, partitions, hosts, clients []string
	places := r.group.places
	oneTopic := !slices.ContainsFunc(places, func(p place) bool { return p.in != places[0].in })
	for _, p := range places {
		topics = append(topics, p.topic())
		if oneTopic {
			partitions = append(partitions, fmt.Sprint(p.partition))
		} else {
			partitions = append(partitions, fmt.Sprintf("%s:%d", p.topic(), p.partition))
		}
		if p.owner != nil && r.group.cause != causeOpenTransaction { // that one is a producer's fault
			hosts = append(hosts, p.owner.Host)
			clients = append(clients, p.owner.ClientID)
		}
	}
	slices.Sort(hosts)
	slices.Sort(clients)
	for name, list := range map[string][]string{"topics": topics, "partitions": partitions, "hosts": hosts, "client_ids": clients} {
		if joined := strings.Join(slices.Compact(list), ","); joined != "" {
			r.shared[name] = joined
		}
	}
}

// alert renders a pending or firing alert as it stands.
func (r *report) alert(s subject, a *alert) Alert {
	annotations := maps.Clone(r.shared)
	annotations["description"] = s.describe()
	return s.render(a, annotations)
}

// render adds a summary to annotations, and then the rule's own, which replace any of the same name.
func (s *subject) render(a *alert, annotations map[string]string) Alert {
	labels := s.labels(a.rule)
	out := Alert{
		Fingerprint: Fingerprint(labels), State: StatePending, Held: a.held, Severity: a.rule.Severity,
		Labels: labels, Annotations: annotations, ActiveAt: a.activeAt.time(),
	}
	if a.firedAt != 0 {
		out.State, out.FiredAt = StateFiring, a.firedAt.time()
	}
	out.Annotations["summary"] = a.rule.Name + ": " + s.name()
	maps.Copy(out.Annotations, a.rule.Annotate(s.templateValues(labels)))
	return out
}

type resolution string

const (
	recovered resolution = "recovered"
	skipped   resolution = "skipped"
	removed   resolution = "removed"
)

// resolvedAlert keeps the cause that the alert had, though the group is well by now.
func (s *subject) resolvedAlert(a *alert, how resolution) Alert {
	out := s.render(a, map[string]string{"cause": a.cause.String()})
	out.State, out.Held, out.ResolvedAt = StateResolved, false, s.engine.now.time()
	delete(out.Annotations, "next_step") // the rule's own
	switch jumped := s.group.skipped - a.skippedBefore; {
	case how == removed:
		out.Annotations["description"] = s.name() + " is no longer watched: its offsets or its topic were deleted, or the group stopped reading it."
	case jumped > 0:
		how = skipped
		out.Annotations["description"] = fmt.Sprintf("%s skipped %d records that retention had deleted. %s", s.name(), jumped, s.backlog())
	default:
		out.Annotations["description"] = s.name() + " has recovered. " + s.backlog()
	}
	out.Annotations["resolution"] = string(how)
	return out
}

// In templates, numbers print for people, yet still work with printf, gt and lt.
type (
	plainValue    float64
	rateValue     float64
	durationValue float64
)

func (v plainValue) String() string    { return human.Number(float64(v)) }
func (v rateValue) String() string     { return human.Rate(float64(v)) }
func (v durationValue) String() string { return human.Seconds(float64(v)) }

func (s *subject) templateValues(labels map[string]string) map[string]any {
	values := map[string]any{}
	for _, signal := range catalogue {
		switch {
		case signal.Takes != rules.Nothing || !slices.Contains(signal.Scopes, s.scope()):
		case signal.Unit == rules.Text:
			values[signal.Name] = signal.text(s)
		case signal.Unit == rules.Duration:
			values[signal.Name] = durationValue(signal.number(s))
		case signal.Unit == rules.Rate:
			values[signal.Name] = rateValue(signal.number(s))
		default:
			values[signal.Name] = plainValue(signal.number(s))
		}
	}
	for name, value := range labels {
		values[name] = value
	}
	return values
}
