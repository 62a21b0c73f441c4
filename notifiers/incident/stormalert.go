package incident

import (
	"cmp"
	"fmt"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/engine/diagnose/linking"
	"lagwatch/engine/series"
	"lagwatch/internal/text/human"
	"lagwatch/notifiers/silence"
	"lagwatch/rules"
)

const (
	// StormRule is the name of a storm's one alert.
	StormRule = "ConsumerStorm"
	// fewestTold is how many of a receiver's incidents must wait, for it to hear of the storm in their place.
	fewestTold = 2
	// A storm's incidents may end in many ways, so it has a resolution of its own.
	subsided alerting.Resolution = "subsided"
)

// reviewStorm announces a storm that this replica owns, and ends it for each receiver whose incidents have all ended.
func (b *Book) reviewStorm(storm *incident, reports []*Report) {
	if storm.storm == "" { // it has ended, and only its closings are left
		return
	}
	storm.tallies = map[string]*Tally{"": {}}
	for _, r := range reports {
		for receiver, t := range r.Tallies[storm.storm] {
			storm.tallies[receiver] = cmp.Or(storm.tallies[receiver], &Tally{})
			storm.tallies[receiver].add(cmp.Or(t, &Tally{}))
			storm.tallies[receiver].trim()
		}
	}

	all := storm.tallies[""]
	foundedAt, _ := OpenedAround(storm.storm)
	switch {
	case all.Firing == 0 && len(storm.firing) == 0:
		storm.storm = ""
	case all.Firing == 0:
	case len(storm.firing) == 0 && b.now.Sub(foundedAt).Abs() < gatherFor:
		b.surveySoon()
	case all.Audible > storm.severity():
		b.apply(storm, alerting.Transition{Kind: alerting.Fired, Alert: b.stormAlert(storm, all, 0)})
	}
	if storm.isOpen() && all.Firing > storm.Groups {
		worded := b.stormAlert(storm, all, 0).Annotations
		storm.Groups, storm.Summary.Summary, storm.Cause = all.Firing, worded["summary"], worded["cause"]
		storm.SetOrigin(worded["origin"])
		storm.Advice = all.advice()
		b.touch(storm)
	}

	for receiver, c := range storm.cursors {
		t := cmp.Or(storm.tallies[receiver], &Tally{})
		c.MostGroups = max(c.MostGroups, t.Firing)
		if t.Firing == 0 && len(c.Firing) > 0 && b.storms.isWhole {
			c.apply(b.stormEnd(storm, c.MostGroups), b.now)
			b.unsaved[storm] = true
		}
	}
	if all.Firing == 0 && len(storm.firing) > 0 && b.storms.isWhole {
		b.apply(storm, b.stormEnd(storm, storm.Groups))
		b.continueStory(storm)
		storm.storm = ""
	}
	b.review(storm)
}

// addStormViews gives each receiver the storm's alert as it sums up that receiver's incidents.
func (b *Book) addStormViews(storm *incident, views map[string]*view) {
	overall := storm.lead()
	if overall == nil {
		return
	}
	for receiver, t := range storm.tallies {
		if t.Waiting >= fewestTold && views[receiver] == nil && b.configured[receiver] { // another replica may have another config
			views[receiver] = &view{}
		}
	}
	for receiver, v := range views {
		c, t := cmp.Or(storm.cursors[receiver], &cursor{}), cmp.Or(storm.tallies[receiver], &Tally{})
		if t.Audible == 0 || (len(c.Firing) == 0 && t.Waiting < fewestTold) {
			v.add(overall, c, false)
			continue
		}
		v.add(&firingAlert{Alert: b.stormAlert(storm, t, c.MostGroups)}, c, true)
		v.repeat = t.Repeat
		v.isAcknowledged = v.isAcknowledged || t.Unacknowledged == 0
		v.groups = t.Firing
		if !b.storms.isWhole && c.Groups != 0 {
			v.groups = c.Groups // a count that may lack some is no news
		}
	}
}

// stormAlert words a tally. most is how many incidents the receiver has known the storm to have.
func (b *Book) stormAlert(storm *incident, t *Tally, most int) alerting.Alert {
	foundedAt, _ := OpenedAround(storm.storm)
	labels := map[string]string{"alertname": StormRule, "cluster": b.engine.Cluster.Name, silence.StormLabel: storm.storm, "severity": t.Audible.String()}
	annotations := map[string]string{}
	var facts []string
	if spread := float64(t.LastOnset - t.FirstOnset); t.Heard > 1 {
		facts = append(facts, fmt.Sprintf("They began within %s of each other.", human.Seconds(max(spread, 1))))
	}
	for _, kind := range sharedKinds {
		counts := t.Shared[kind.noun]
		for i, value := range commonestFirst(counts)[:min(len(counts), 3)] {
			if n := counts[value]; 5*n >= t.Heard {
				facts = append(facts, fmt.Sprintf("%s of them share the %s %s.", human.Number(float64(n)), kind.noun, human.Shorten(value, 100)))
			}
			if i == 0 && 2*counts[value] > t.Heard {
				annotations[kind.annotation] = value
			}
		}
	}
	ruleNames := commonestFirst(t.Shared["alert"])
	var firing, names []string
	for _, rule := range ruleNames {
		firing = append(firing, rule+" on "+human.Number(float64(t.Shared["alert"][rule])))
	}
	facts = append(facts, "Firing: "+human.List(firing, 5)+".")
	if muted := t.Firing - t.Heard; muted > 0 {
		facts = append(facts, human.Number(float64(muted))+" of them are silenced, or now go to another receiver.")
	}
	if all := storm.tallies[""]; all != nil && all.Firing > t.Firing {
		facts = append(facts, "With those that go to other receivers, the storm has "+human.Count(float64(all.Firing), "group")+".")
	}
	for _, named := range t.Named {
		names = append(names, named.Name)
	}
	if more := t.Heard - len(names); more > 0 {
		names = append(names, "and "+human.Number(float64(more))+" more")
	}

	noun := "group"
	if !slices.ContainsFunc(t.Named, func(named Named) bool { return !strings.HasPrefix(named.Name, "topic ") }) {
		noun = "topic" // as when the producers of many have stopped
	}
	groups := human.Count(float64(t.Firing), noun)
	if cause, url := annotations["cause"], b.settings.ExternalURL; cause != "" && url != "" {
		annotations["runbook_url"] = url + "/runbook#" + cause
	}
	annotations["description"] = strings.Join(facts, " ") + " Groups: " + strings.Join(names, ", ") + "."
	annotations["next_step"] = t.advice() +
		` "lagwatch incidents ` + storm.storm + `" lists them.`
	switch {
	case t.Audible == rules.Info:
		annotations["summary"] = groups + " have " + human.List(ruleNames, 3)
		annotations["next_step"] = `Nothing is urgent. "lagwatch explain GROUP" says what to do about each.`
	case t.Firing < most:
		annotations["summary"] = "Still in trouble: " + human.Number(float64(t.Firing)) + " of the storm's " + human.Count(float64(most), noun)
	case annotations["cause"] == "stalled":
		annotations["summary"] = groups + " have stalled together"
	default:
		annotations["summary"] = groups + " are in trouble together"
	}
	if origin := annotations["origin"]; origin != "" {
		annotations["summary"] += " (origin: " + origin + ")"
	}
	return alerting.Alert{
		Fingerprint: storm.storm, State: alerting.StateFiring, Severity: t.Audible, Labels: labels, Annotations: annotations,
		ActiveAt: time.Unix(t.FirstOnset, 0).UTC(), FiredAt: foundedAt,
	}
}

func (t *Tally) advice() string { return cmp.Or(t.Advice, linking.LookForDependency) }

func (b *Book) stormEnd(storm *incident, groups int) alerting.Transition {
	text := "None of them has the alerts any more that made it part of the storm."
	if others := storm.tallies[""].Firing; others > 0 {
		text += " It goes on for " + human.Count(float64(others), "group") + " that this receiver does not get."
	}
	t := storm.lead().End(series.TimestampOf(b.now), subsided, text)
	t.Alert.Annotations["summary"] = "The storm is over for " + human.Count(float64(groups), "group")
	return t
}
