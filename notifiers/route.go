package notifiers

import (
	"cmp"
	"slices"
	"time"
)

const defaultRepeat = 4 * time.Hour

// A Routing says which receivers get which alerts. With no routes, every receiver gets every alert.
type Routing struct {
	Receivers []string
	Routes    []Route
	Always    []string // receivers that get every alert, whatever the routes say
}

// A Route sends the alerts that it matches to its receivers. The first route that matches wins.
type Route struct {
	Match          []Matcher
	Receivers      []string      // if empty, the route drops the alert
	Continue       bool          // later routes are tried too
	RepeatInterval time.Duration // between reminders; by default 4h
	Mute           []MuteWindow
}

// A MuteWindow is a weekly period in which a route sends only resolves.
type MuteWindow struct {
	Days     []time.Weekday // the days on which the window starts; if empty, every day
	From, To time.Duration  // since midnight; if To is not after From, the window ends on the next day
	Zone     *time.Location // nil is UTC
}

func (w MuteWindow) contains(at time.Time) bool {
	at = at.In(cmp.Or(w.Zone, time.UTC))
	clock := time.Duration(at.Hour())*time.Hour + time.Duration(at.Minute())*time.Minute
	today := at.Weekday()
	if w.From < w.To {
		return w.startsOn(today) && w.From <= clock && clock < w.To
	}

	yesterday := (today + 6) % 7
	return (w.startsOn(today) && clock >= w.From) || (w.startsOn(yesterday) && clock < w.To)
}

func (w MuteWindow) startsOn(day time.Weekday) bool {
	return len(w.Days) == 0 || slices.Contains(w.Days, day)
}

// A Destination is a receiver that an alert goes to, and the route that sends it there.
type Destination struct {
	Receiver string `json:"receiver"`
	Route    int    `json:"route"` // the route's number, from 1; 0 if the alert goes there without a route
}

// Destinations returns where an alert with these labels goes.
//
// lagwatch's own alerts, which have no group, go to every receiver if no route sends them anywhere. An alert
// about a failing receiver never goes to that receiver.
func (r Routing) Destinations(labels map[string]string) []Destination {
	_, hasGroup := labels["group"]
	found := []Destination{}
	add := func(route int, receivers []string) {
		for _, name := range receivers {
			if hasGroup || name != labels["receiver"] {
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

	unroutedOwnAlert := !hasGroup && len(found) == 0
	if len(r.Routes) == 0 || unroutedOwnAlert {
		add(0, r.Receivers)
	} else {
		add(0, r.Always)
	}
	return found
}

// Muted reports whether a destination's route is in one of its mute windows.
func (r Routing) Muted(d Destination, at time.Time) bool {
	if d.Route <= 0 {
		return false
	}
	return slices.ContainsFunc(r.Routes[d.Route-1].Mute, func(w MuteWindow) bool { return w.contains(at) })
}

func (r Routing) repeatInterval(d Destination) time.Duration {
	if d.Route == 0 {
		return defaultRepeat
	}
	return cmp.Or(r.Routes[d.Route-1].RepeatInterval, defaultRepeat)
}

// Owns reports whether the group with these labels has an owner: some route matches it by a label other than
// severity and alertname.
func (r Routing) Owns(labels map[string]string) bool {
	isAboutRule := func(m Matcher) bool { return m.name == "severity" || m.name == "alertname" }
	for _, route := range r.Routes {
		aboutGroup := slices.DeleteFunc(slices.Clone(route.Match), isAboutRule)
		if len(aboutGroup) > 0 && matchesAll(aboutGroup, labels) {
			return true
		}
	}
	return false
}
