package config

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"
	_ "time/tzdata" // a container may have no time zone database

	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers/policy"
	"lagwatch/notifiers/silence"
)

// A Route sends the alerts that it matches to its receivers.
type Route struct {
	Match          map[string]yamldoc.Pattern `yaml:"match" jsonschema_description:"a pattern for each label; all must match"`
	Receivers      []string                   `yaml:"receivers" jsonschema:"required" jsonschema_description:"[] drops the alert"`
	Continue       bool                       `yaml:"continue" jsonschema_description:"try the later routes too"`
	RepeatInterval yamldoc.Duration           `yaml:"repeat_interval" jsonschema_description:"between reminders; by default 4h"`
	Mute           []MuteWindow               `yaml:"mute" jsonschema_description:"times of the week in which only resolves are sent"`
}

// A MuteWindow is a weekly period in which a route sends only resolves. Without From and To, it lasts all day.
type MuteWindow struct {
	Days     []weekdays `yaml:"days" jsonschema_description:"such as sat, or mon-fri; by default all"`
	From     clockTime  `yaml:"from" jsonschema_description:"such as 22:00"`
	To       clockTime  `yaml:"to" jsonschema_description:"on the next day, if it is not after from"`
	TimeZone timeZone   `yaml:"time_zone" jsonschema_description:"such as Europe/Berlin; by default UTC"`
}

// weekdays is one day, such as sat, or a range, such as mon-fri or fri-mon.
type weekdays struct{ days []time.Weekday }

func (w *weekdays) UnmarshalText(text []byte) error {
	from, to, isRange := strings.Cut(string(text), "-")
	if !isRange {
		to = from
	}
	first, firstOK := parseWeekday(from)
	last, lastOK := parseWeekday(to)
	if !firstOK || !lastOK {
		return fmt.Errorf("%.40q is not a day; write one like sat, or mon-fri", text)
	}

	day := first
	w.days = []time.Weekday{day}
	for day != last {
		day = (day + 1) % 7
		w.days = append(w.days, day)
	}
	return nil
}

// parseWeekday accepts a day's English name, or its first three or more letters.
func parseWeekday(name string) (time.Weekday, bool) {
	if len(name) < 3 {
		return 0, false
	}
	prefix := strings.ToLower(strings.TrimSpace(name))
	for day := range time.Weekday(7) {
		if strings.HasPrefix(strings.ToLower(day.String()), prefix) {
			return day, true
		}
	}
	return 0, false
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

var severities = []string{"info", "warning", "critical"}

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
		severity := r.Match["severity"]
		if re := severity.Regexp(); re != nil && !slices.ContainsFunc(severities, re.MatchString) {
			f.fail(&r.Match, "no severity matches %.40q; use info, warning or critical, in lower case", severity)
		}
	}
}

func (r *Route) matchers() ([]silence.Matcher, error) {
	var texts []string
	for _, name := range slices.Sorted(maps.Keys(r.Match)) {
		texts = append(texts, name+"=~"+strconv.Quote(r.Match[name].String()))
	}
	return silence.ParseMatchers(texts...)
}

// Routing returns the receivers' names and the routes, for a [policy.Policy].
func (f *File) Routing() (routing policy.Routing) {
	for _, r := range f.Receivers {
		routing.Receivers = append(routing.Receivers, r.Name)
	}
	for _, r := range f.Routes {
		route := policy.Route{
			Receivers:      r.Receivers,
			Continue:       r.Continue,
			RepeatInterval: time.Duration(r.RepeatInterval),
		}
		route.Match, _ = r.matchers() // checkRoutes reports the error
		for _, w := range r.Mute {
			window := policy.MuteWindow{From: w.From.sinceMidnight, To: w.To.sinceMidnight, Zone: w.TimeZone.location}
			for _, days := range w.Days {
				window.Days = append(window.Days, days.days...)
			}
			route.Mute = append(route.Mute, window)
		}
		routing.Routes = append(routing.Routes, route)
	}
	return routing
}
