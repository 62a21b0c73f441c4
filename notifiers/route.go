package notifiers

import (
	"cmp"
	"slices"
	"time"
)

const defaultRepeat = 4 * time.Hour

// A Routing says which receivers hear of which alerts. With no routes, all hear of all.
type Routing struct {
	Receivers []string
	Routes    []Route
	Always    []string // receivers that hear of all, whatever the routes
}

// A Route sends the alerts that it matches to its receivers. The first that matches wins.
type Route struct {
	Match          []Matcher
	Receivers      []string      // none drops the alert
	Continue       bool          // later routes are tried too
	RepeatInterval time.Duration // between reminders; by default 4h
	Mute           []MuteWindow
}

// A MuteWindow is a time of the week in which a route sends only resolves.
type MuteWindow struct {
	Days     []time.Weekday // on which it starts; none means all
	From, To time.Duration  // since midnight; it ends the next day if To is not after From
	Zone     *time.Location // nil is UTC
}

func (w MuteWindow) holds(at time.Time) bool {
	at = at.In(cmp.Or(w.Zone, time.UTC))
	clock := time.Duration(at.Hour())*time.Hour + time.Duration(at.Minute())*time.Minute
	starts := func(day time.Weekday) bool { return len(w.Days) == 0 || slices.Contains(w.Days, day) }
	if w.From < w.To {
		return starts(at.Weekday()) && w.From <= clock && clock < w.To
	}
	return (starts(at.Weekday()) && clock >= w.From) || (starts((at.Weekday()+6)%7) && clock < w.To)
}

// A Destination is a receiver that an alert goes to, and the route that sends it there.
type Destination struct {
	Receiver string `json:"receiver"`
	Route    int    `json:"route"` // its number, from 1; 0 if none was needed
}

// Destinations gives where an alert with these labels goes. lagwatch's own alerts, which have
// no group, go to every receiver if no route sends them anywhere, but never to the one that they are about.
func (r Routing) Destinations(labels map[string]string) []Destination {
	_, ofGroup := labels["group"]
	found := []Destination{}
	add := func(route int, receivers []string) {
		for _, name := range receivers {
			if ofGroup || name != labels["receiver"] {
				found = append(found, Destination{name, route})
			}
		}
	}
	for i, route := range r.Routes {
		if matchesAll(route.Match, labels) {
			add(i+1, route.Receivers)
			if !route.Continue {
				break
			}
		}
	}
	if len(r.Routes) == 0 || (!ofGroup && len(found) == 0) {
		add(0, r.Receivers)
	} else {
		add(0, r.Always)
	}
	return found
}

// Muted reports whether a destination's route is in one of its mute windows.
func (r Routing) Muted(d Destination, at time.Time) bool {
	return d.Route > 0 && slices.ContainsFunc(r.Routes[d.Route-1].Mute, func(w MuteWindow) bool { return w.holds(at) })
}

func (r Routing) repeat(d Destination) time.Duration {
	if d.Route == 0 {
		return defaultRepeat
	}
	return cmp.Or(r.Routes[d.Route-1].RepeatInterval, defaultRepeat)
}

// Owns reports whether some route picks out a group by these labels, and not merely by severity or rule.
func (r Routing) Owns(labels map[string]string) bool {
	return slices.ContainsFunc(r.Routes, func(route Route) bool {
		own := slices.DeleteFunc(slices.Clone(route.Match), func(m Matcher) bool { return m.name == "severity" || m.name == "alertname" })
		return len(own) > 0 && matchesAll(own, labels)
	})
}
