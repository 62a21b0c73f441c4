package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have none

	"lagwatch/engine"
	"lagwatch/internal/yamldoc"
	"lagwatch/notifiers"
	"lagwatch/rules"
)

const (
	maxLabels     = 32
	maxLabelValue = 256 // bytes
)

// An Override says what cannot be learned of some groups.
type Override struct {
	Match struct {
		Cluster yamldoc.Pattern `yaml:"cluster"`
		Group   yamldoc.Pattern `yaml:"group"`
		Topic   yamldoc.Pattern `yaml:"topic"`
	} `yaml:"match"`
	CommitInterval yamldoc.Duration  `yaml:"commit_interval" jsonschema_description:"in place of the learned one"`
	IgnoreLag      int64             `yaml:"ignore_lag" jsonschema_description:"a partition's lag up to this counts as none"`
	Labels         map[string]string `yaml:"labels" jsonschema_description:"added to every alert, for routes to match"`
}

func (f *File) checkOverrides() {
	for i := range f.Overrides {
		o := &f.Overrides[i]
		if o.Match.Topic.Regexp() != nil && o.CommitInterval != 0 {
			f.fail(&o.CommitInterval, "commit_interval is a whole group's; leave out match.topic")
		}
		if time.Duration(o.CommitInterval) > 30*24*time.Hour {
			f.fail(&o.CommitInterval, "commit_interval can be at most 30d")
		}
		for _, name := range slices.Sorted(maps.Keys(o.Labels)) {
			if !rules.ValidLabel(name) || len(o.Labels[name]) > maxLabelValue || len(o.Labels) > maxLabels {
				f.fail(&o.Labels, "%.60q cannot be among labels; give up to %d, named with letters, digits and _ but not as lagwatch's own, of up to %d bytes each", name, maxLabels, maxLabelValue)
				break
			}
		}
	}
}

// EngineOverrides gives the overrides as the engine takes them.
func (f *File) EngineOverrides() (overrides []engine.Override) {
	for _, o := range f.Overrides {
		labels := maps.Clone(o.Labels)
		maps.DeleteFunc(labels, func(_, value string) bool { return value == "" })
		overrides = append(overrides, engine.Override{
			Cluster: o.Match.Cluster.Regexp(), Group: o.Match.Group.Regexp(), Topic: o.Match.Topic.Regexp(),
			CommitInterval: time.Duration(o.CommitInterval), IgnoreLag: o.IgnoreLag, Labels: labels,
		})
	}
	return overrides
}

// A Route sends the alerts that it matches to its receivers.
type Route struct {
	Match          map[string]yamldoc.Pattern `yaml:"match" jsonschema_description:"a pattern for each label; all must match"`
	Receivers      []string                   `yaml:"receivers" jsonschema:"required" jsonschema_description:"[] drops the alert"`
	Continue       bool                       `yaml:"continue" jsonschema_description:"try the later routes too"`
	RepeatInterval yamldoc.Duration           `yaml:"repeat_interval" jsonschema_description:"between reminders; by default 4h"`
	Mute           []MuteWindow               `yaml:"mute" jsonschema_description:"times of the week in which only resolves are sent"`
}

// A MuteWindow lasts all day unless it is given times.
type MuteWindow struct {
	Days     []weekdays `yaml:"days" jsonschema_description:"such as sat, or mon-fri; by default all"`
	From     clockTime  `yaml:"from" jsonschema_description:"such as 22:00"`
	To       clockTime  `yaml:"to" jsonschema_description:"on the next day, if it is not after from"`
	TimeZone timeZone   `yaml:"time_zone" jsonschema_description:"such as Europe/Berlin; by default UTC"`
}

type weekdays struct{ days []time.Weekday }

func (w *weekdays) UnmarshalText(text []byte) error {
	find := func(name string) time.Weekday {
		for day := range time.Weekday(7) {
			if len(name) >= 3 && strings.HasPrefix(strings.ToLower(day.String()), strings.ToLower(strings.TrimSpace(name))) {
				return day
			}
		}
		return -1
	}
	from, to, isRange := strings.Cut(string(text), "-")
	first, last := find(from), find(to)
	if !isRange {
		last = first
	}
	if first < 0 || last < 0 {
		return fmt.Errorf("%.40q is not a day; write one like sat, or mon-fri", text)
	}
	for w.days = []time.Weekday{first}; first != last; w.days = append(w.days, first) {
		first = (first + 1) % 7
	}
	return nil
}

type clockTime struct{ sinceMidnight time.Duration }

func (c *clockTime) UnmarshalText(text []byte) error {
	t, err := time.Parse("15:04", strings.Replace(string(text), "24:00", "00:00", 1))
	if err != nil {
		return fmt.Errorf("%.40q is not a time of day; write one like 07:30 or 22:00", text)
	}
	c.sinceMidnight = time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute
	return nil
}

type timeZone struct{ location *time.Location }

func (z *timeZone) UnmarshalText(text []byte) (err error) {
	z.location, err = time.LoadLocation(string(text))
	if err != nil {
		return fmt.Errorf("%.40q is not a time zone; write one like Europe/Berlin", text)
	}
	return nil
}

func (f *File) checkRoutes() {
	names := f.Routing().Receivers
	for i := range f.Routes {
		r := &f.Routes[i]
		for j, name := range r.Receivers {
			if len(names) == 0 {
				f.fail(&r.Receivers[j], "no receiver is named %.60q; define it under receivers", name)
			} else if !slices.Contains(names, name) {
				f.fail(&r.Receivers[j], "no receiver is named %.60q; %s", name, yamldoc.Suggest(name, names))
			}
		}
		if r.RepeatInterval != 0 && time.Duration(r.RepeatInterval) < time.Second {
			f.fail(&r.RepeatInterval, "repeat_interval must be 1s or more")
		}
		if _, err := r.matchers(); err != nil {
			f.fail(&r.Match, "match takes labels' names, each with a pattern, as in {team: payments}")
		}
		if severity := r.Match["severity"].Regexp(); severity != nil && !slices.ContainsFunc([]string{"info", "warning", "critical"}, severity.MatchString) {
			f.fail(&r.Match, "no severity matches %.40q; use info, warning or critical, in lower case", r.Match["severity"])
		}
	}
}

func (r *Route) matchers() ([]notifiers.Matcher, error) {
	matchers := make([]notifiers.Matcher, len(r.Match))
	for i, name := range slices.Sorted(maps.Keys(r.Match)) {
		if err := matchers[i].UnmarshalText([]byte(name + "=~" + strconv.Quote(r.Match[name].String()))); err != nil {
			return nil, err
		}
	}
	return matchers, nil
}

// Routing gives the receivers' names and the routes.
func (f *File) Routing() (routing notifiers.Routing) {
	for _, r := range f.Receivers {
		routing.Receivers = append(routing.Receivers, r.Name)
	}
	for _, r := range f.Routes {
		route := notifiers.Route{Receivers: r.Receivers, Continue: r.Continue, RepeatInterval: time.Duration(r.RepeatInterval)}
		route.Match, _ = r.matchers() // they have been checked
		for _, w := range r.Mute {
			window := notifiers.MuteWindow{From: w.From.sinceMidnight, To: w.To.sinceMidnight, Zone: w.TimeZone.location}
			for _, days := range w.Days {
				window.Days = append(window.Days, days.days...)
			}
			route.Mute = append(route.Mute, window)
		}
		routing.Routes = append(routing.Routes, route)
	}
	return routing
}
