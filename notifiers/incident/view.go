package incident

import (
	"cmp"
	"slices"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
	"lagwatch/rules"
)

// A view is an incident's firing alerts as one receiver is to see them.
//
// An alert is audible if nothing mutes it, and it is routed to the receiver or has been before.
type view struct {
	alerts []*firingAlert // those that are audible, and those that are muted though the receiver knows of them

	// Each of these is the worst of some alerts.
	audible rules.Severity
	news    rules.Severity // of the audible ones that the receiver may not know of
	open    rules.Severity // of the audible ones, and those that it may know of

	repeat         time.Duration // the shortest among the routes that lead here; 0 if none does any more
	isAcknowledged bool
	groups         int // only of a storm, and 0 while that cannot be counted
}

// add takes in a firing alert. c is nil if the receiver has heard nothing.
func (v *view) add(a *firingAlert, c *cursor, isAudible bool) {
	mayKnow := c != nil && c.Firing[a.Fingerprint]
	knows := mayKnow && !c.Unsure[a.Fingerprint]
	if isAudible || mayKnow {
		v.open = max(v.open, a.Severity)
	}
	if isAudible || knows {
		v.alerts = append(v.alerts, a)
	}
	if isAudible {
		v.audible = max(v.audible, a.Severity)
	}
	if isAudible && !knows {
		v.news = max(v.news, a.Severity)
	}
}

// viewsOf gives a view for each receiver that has a cursor or an audible alert.
// muteMayEnd is the earliest time at which a muted alert could be unmuted, or zero.
func (b *Book) viewsOf(in *incident) (views map[string]*view, muteMayEnd time.Time) {
	views = map[string]*view{}
	for receiver := range in.cursors {
		views[receiver] = &view{isAcknowledged: in.Acknowledged != nil && in.isOpen()}
	}
	if alerting.IsStorm(in.key) {
		b.addStormViews(in, views)
		return views, time.Time{}
	}

	routing := &b.settings.Routing
	for _, a := range in.firing {
		until := b.settings.Silences.MutedUntil(silence.InStorm(a.Labels, in.storm), b.now)
		muteMayEnd = notifiers.Earliest(muteMayEnd, until)
		isSilenced := !until.IsZero() || (b.mutesBlind && a.Labels["alertname"] == alerting.BlindAlert && a.Severity == rules.Critical)
		if a.destinations == nil {
			a.destinations = routing.Destinations(a.Labels)
		}
		var open []policy.Destination
		if !isSilenced {
			open = b.withStandIn(in, a, slices.DeleteFunc(slices.Clone(a.destinations), func(d policy.Destination) bool { return routing.Muted(d, b.now) }))
		}
		for _, d := range open {
			v := cmp.Or(views[d.Receiver], &view{})
			views[d.Receiver] = v
			v.repeat = min(cmp.Or(v.repeat, routing.RepeatInterval(d)), routing.RepeatInterval(d))
		}

		for receiver, v := range views {
			leadsHere := func(d policy.Destination) bool { return d.Receiver == receiver }
			c := in.cursors[receiver]
			isFollowed := c != nil && c.Firing[a.Fingerprint] && !slices.ContainsFunc(a.destinations, leadsHere)
			v.add(a, c, slices.ContainsFunc(open, leadsHere) || (isFollowed && !isSilenced))
		}
		if slices.ContainsFunc(a.destinations, func(d policy.Destination) bool { return routing.Muted(d, b.now) }) {
			muteMayEnd = notifiers.Earliest(muteMayEnd, b.now.Truncate(time.Minute).Add(time.Minute)) // mute windows end on whole minutes
		}
	}
	return views, muteMayEnd
}

// withStandIn adds a receiver that works to the destinations of a page that is stuck at every one of them.
func (b *Book) withStandIn(in *incident, a *firingAlert, destinations []policy.Destination) []policy.Destination {
	failures := b.settings.Failures
	takesIt := func(d policy.Destination) bool {
		c := in.cursors[d.Receiver]
		isInStuckStorm := c != nil && c.InStorm && b.storms.standings[in.storm].Stuck[d.Receiver]
		return !failures.Pages[b.keyOf(in, d.Receiver)] && !isInStuckStorm
	}
	if a.Severity == rules.Info || len(destinations) == 0 || slices.ContainsFunc(destinations, takesIt) {
		return destinations
	}
	for _, name := range b.settings.Routing.StandIns(a.Labels) {
		if d := (policy.Destination{Receiver: name}); !failures.Receivers[name] && takesIt(d) {
			return append(destinations, d)
		}
	}
	return destinations
}
