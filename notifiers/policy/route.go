// Package policy says which receivers get which alerts: by routes, by teams, and when one receiver must stand in for another.
package policy

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/notifiers/silence"
)

const defaultRepeat = 4 * time.Hour

// A Routing says which receivers get which alerts. With no routes, every receiver gets every alert.
type Routing struct {
	Receivers []string
	Routes    []Route
	Always    []string // receivers that get every alert, whatever the routes say

	// Teams has those that route their own alerts, by the value of the label team. Receivers lists their receivers too.
	Teams map[string]TeamRouting
}

// A TeamRouting says where one team's alerts go. With no routes, each of its receivers gets each of them.
// The name of each of its receivers is the team's, a slash, and then its own.
type TeamRouting struct {
	Receivers []string
	Routes    []Route
	Labels    map[string][]string // the values that the team's own file gives each label, its rules' names among them
}

// A Route sends the alerts that it matches to its receivers. The first route that matches wins.
type Route struct {
	Match          []silence.Matcher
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
	Route    int    `json:"route"` // the route's number among the team's or the common ones, from 1; 0 if the alert goes there without a route
}

// Destinations returns where an alert with these labels goes. The list is empty only if a route says so.
//
// An alert that its team routes also goes by the common routes that match on the label team, and by no others.
// One that matches no route goes to the first common receiver.
func (r Routing) Destinations(labels map[string]string) []Destination {
	if isAboutLagwatch(labels) {
		return r.destinationsOfOwnAlert(labels)
	}

	team := r.Teams[labels[alerting.TeamLabel]]
	found, isTaken := follow(team.Routes, func(route Route) bool { return silence.MatchesAll(route.Match, labels) })
	if len(team.Routes) == 0 && len(team.Receivers) > 0 {
		found = appendDestinations(found, 0, team.Receivers)
		isTaken = true
	}
	if isTaken {
		copies, _ := follow(r.Routes, func(route Route) bool { return route.namesTeam() && silence.MatchesAll(route.Match, labels) })
		return appendDestinations(append(found, copies...), 0, r.Always)
	}
	return r.commonDestinations(labels)
}

// commonDestinations lets a label that a team has chosen pick a route only if that route is meant for teams.
func (r Routing) commonDestinations(labels map[string]string) []Destination {
	chosen := r.Teams[labels[alerting.TeamLabel]].Labels
	trusted := maps.Clone(labels)
	maps.DeleteFunc(trusted, func(name, value string) bool { return slices.Contains(chosen[name], value) })
	found, matched := follow(r.Routes, func(route Route) bool {
		if route.namesTeam() {
			return silence.MatchesAll(route.Match, labels)
		}
		return silence.MatchesAll(route.Match, trusted)
	})

	switch {
	case len(r.Routes) == 0:
		return appendDestinations(found, 0, r.CommonReceivers())
	case matched || len(r.Always) > 0:
		return appendDestinations(found, 0, r.Always)
	default:
		common := r.CommonReceivers()
		return appendDestinations(found, 0, common[:min(1, len(common))])
	}
}

// isAboutLagwatch is true of the alerts that have neither a group nor a topic.
func isAboutLagwatch(labels map[string]string) bool {
	_, hasGroup := labels["group"]
	return !hasGroup && labels["topic"] == ""
}

// destinationsOfOwnAlert gives every common receiver if no route sends the alert anywhere. An alert about a failing
// receiver goes to the other receivers of its team too, and never to that receiver. One about a team's rules is that team's.
func (r Routing) destinationsOfOwnAlert(labels map[string]string) []Destination {
	if own := r.Teams[labels[alerting.TeamLabel]].Receivers; len(own) > 0 {
		return appendDestinations(appendDestinations(nil, 0, own), 0, r.Always)
	}

	isFailing := func(d Destination) bool { return d.Receiver == labels["receiver"] }
	found, _ := follow(r.Routes, func(route Route) bool { return silence.MatchesAll(route.Match, labels) })
	found = slices.DeleteFunc(found, isFailing)
	if len(found) == 0 {
		found = appendDestinations(found, 0, r.CommonReceivers())
	} else {
		found = appendDestinations(found, 0, r.Always)
	}
	found = appendDestinations(found, 0, r.Teams[TeamOf(labels["receiver"])].Receivers)
	return slices.DeleteFunc(found, isFailing)
}

// StandIns lists who may get an alert that none of its receivers takes, best first: its team's receivers, then those
// that the common routes would give it, and then the other common ones.
func (r Routing) StandIns(labels map[string]string) []string {
	names := slices.Clone(r.Teams[labels[alerting.TeamLabel]].Receivers)
	for _, d := range r.commonDestinations(labels) {
		names = append(names, d.Receiver)
	}
	return append(names, r.CommonReceivers()...)
}

// follow tries some routes in order, and reports whether any matched. The list is never nil.
func follow(routes []Route, matches func(Route) bool) (found []Destination, matched bool) {
	found = []Destination{}
	for i, route := range routes {
		if matches(route) {
			found = appendDestinations(found, i+1, route.Receivers)
			matched = true
			if !route.Continue {
				break
			}
		}
	}
	return found, matched
}

func appendDestinations(found []Destination, route int, receivers []string) []Destination {
	for _, name := range receivers {
		found = append(found, Destination{name, route})
	}
	return found
}

func (r Route) namesTeam() bool {
	return slices.ContainsFunc(r.Match, func(m silence.Matcher) bool { return m.Label() == alerting.TeamLabel })
}

// TeamOf gives the team whose receiver has this name, or "" for a common receiver.
func TeamOf(receiver string) string {
	if team, _, hasTeam := strings.Cut(receiver, "/"); hasTeam {
		return team
	}
	return ""
}

// CommonReceivers lists those that are no team's.
func (r Routing) CommonReceivers() []string {
	return slices.DeleteFunc(slices.Clone(r.Receivers), func(name string) bool { return len(r.Teams[TeamOf(name)].Receivers) > 0 })
}

// routeOf gives the zero value for a destination that needs no route.
func (r Routing) routeOf(d Destination) Route {
	routes := r.Routes
	if team := r.Teams[TeamOf(d.Receiver)]; len(team.Receivers) > 0 {
		routes = team.Routes
	}
	if d.Route <= 0 {
		return Route{}
	}
	return routes[d.Route-1]
}

// Muted reports whether a destination's route is in one of its mute windows.
func (r Routing) Muted(d Destination, at time.Time) bool {
	return slices.ContainsFunc(r.routeOf(d).Mute, func(w MuteWindow) bool { return w.contains(at) })
}

// RepeatInterval is the time between two reminders at a destination.
func (r Routing) RepeatInterval(d Destination) time.Duration {
	return cmp.Or(r.routeOf(d).RepeatInterval, defaultRepeat)
}

// Owns reports whether the group with these labels has an owner: a team, or some route that matches it by a label
// other than severity and alertname.
func (r Routing) Owns(labels map[string]string) bool {
	_, hasTeam := r.Teams[labels[alerting.TeamLabel]]
	return hasTeam || slices.ContainsFunc(r.Routes, func(route Route) bool {
		aboutGroup := route.aboutGroup()
		return len(aboutGroup) > 0 && silence.MatchesAll(aboutGroup, labels)
	})
}

// SinglesOut reports whether some route gives the group with these labels a receiver for more than its cluster.
func (r Routing) SinglesOut(labels map[string]string) bool {
	return slices.ContainsFunc(r.Routes, func(route Route) bool {
		aboutGroup := route.aboutGroup()
		isNarrow := slices.ContainsFunc(aboutGroup, func(m silence.Matcher) bool { return m.Label() != "cluster" && labels[m.Label()] != "" })
		return isNarrow && len(route.Receivers) > 0 && silence.MatchesAll(aboutGroup, labels)
	})
}

func (r Route) aboutGroup() []silence.Matcher {
	return slices.DeleteFunc(slices.Clone(r.Match), func(m silence.Matcher) bool { return m.Label() == "severity" || m.Label() == "alertname" })
}
