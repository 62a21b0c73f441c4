package query

import (
	"cmp"
	"fmt"
	"net/url"
	"strings"
	"time"

	"lagwatch/engine/alerting"
	"lagwatch/internal/storage/timeline"
	"lagwatch/internal/text/yamldoc"
)

// A Query says what an answer should cover. Its zero value covers all. A question's params say which fields it heeds.
type Query struct {
	Cluster  string
	Group    string
	Owner    string // a label, as name=value
	From, To time.Time

	Search, Origin, Storm string // see [timeline.Filter]

	Local bool // only what this replica has; replicas set it when they ask each other
}

// Params is a Query, or a struct that embeds one.
type Params interface{ isLocal() bool }

func (q Query) isLocal() bool { return q.Local }

func (q Query) filter() timeline.Filter {
	return timeline.Filter{Cluster: q.Cluster, Group: q.Group, Owner: q.Owner, From: q.From, To: q.To, Search: q.Search, Origin: q.Origin, Storm: q.Storm}
}

// picks reports whether a group with some labels is among those that the query names.
func (q Query) picks(group string, labels map[string]string) bool {
	return (q.Group == "" || q.Group == group) && q.filter().Owns(labels)
}

// A param ties some of a question's parameters to their places in a URL.
type param struct {
	read  func(url.Values) error
	write func(url.Values)
}

// parsed is a parameter whose value is written as fmt prints it. parse is given "" if it is absent.
func parsed[T any](name string, field *T, parse func(string) (T, error)) param {
	return param{
		read: func(values url.Values) (err error) {
			*field, err = parse(values.Get(name))
			return err
		},
		write: func(values url.Values) { values.Set(name, fmt.Sprint(*field)) },
	}
}

func text[T ~string](name string, field *T) param {
	return parsed(name, field, func(value string) (T, error) { return T(value), nil })
}

func flag(name string, field *bool) param {
	return parsed(name, field, func(value string) (bool, error) { return value == "true", nil })
}

// repeated is a parameter that can be given many times.
func repeated[T any](name string, field *[]T, parse func([]string) ([]T, error)) param {
	return param{
		read: func(values url.Values) (err error) {
			*field, err = parse(values[name])
			return err
		},
		write: func(values url.Values) {
			for _, item := range *field {
				values.Add(name, fmt.Sprint(item))
			}
		},
	}
}

// with lists the parameters that every question has, and then some more.
func (q *Query) with(more ...param) []param {
	return append([]param{text("cluster", &q.Cluster), flag("local", &q.Local)}, more...)
}

func clusterOnly(q *Query) []param { return q.with() }

// owner also reads ?team=NAME, which is short for ?owner=team=NAME.
func (q *Query) owner() param {
	owner := text("owner", &q.Owner)
	owner.read = func(values url.Values) error {
		q.Owner = values.Get("owner")
		if team := values.Get("team"); team != "" {
			q.Owner = alerting.TeamLabel + "=" + team
		}
		return nil
	}
	return owner
}

// period is from and to, with the group and the owner. If byDefault is not 0, a period that is not given is the last so long.
func (q *Query) period(byDefault time.Duration) param {
	return param{
		read: func(values url.Values) error {
			q.Group = values.Get("group")
			return cmp.Or(q.owner().read(values), q.readTimes(values, byDefault), q.check())
		},
		write: func(values url.Values) {
			values.Set("group", q.Group)
			values.Set("owner", q.Owner)
			for name, at := range map[string]time.Time{"from": q.From, "to": q.To} {
				if !at.IsZero() {
					values.Set(name, at.UTC().Format(time.RFC3339Nano))
				}
			}
		},
	}
}

// search is read in lower case.
func (q *Query) search() param {
	return parsed("search", &q.Search, func(text string) (string, error) { return strings.ToLower(strings.TrimSpace(text)), nil })
}

func (q *Query) incidentFilters() []param {
	return []param{q.period(0), q.search(), text("origin", &q.Origin), text("storm", &q.Storm)}
}

func (q *Query) readTimes(values url.Values, byDefault time.Duration) error {
	at := now()
	var fromErr, toErr error
	q.From, fromErr = parseTime("from", values.Get("from"), at)
	q.To, toErr = parseTime("to", values.Get("to"), at)
	if byDefault > 0 && (q.To.IsZero() || q.To.After(at)) {
		q.To = at
	}
	if byDefault > 0 && q.From.IsZero() {
		q.From = q.To.Add(-byDefault)
	}
	return cmp.Or(fromErr, toErr)
}

func (q Query) check() error {
	switch {
	case !q.To.IsZero() && q.To.Before(q.From):
		return badQuery("from must be before to, and not in the future")
	case q.Owner != "" && !strings.Contains(q.Owner, "="):
		return badQuery("owner must be a label and its value, as in team=payments")
	}
	return nil
}

// parseTime takes a time, a day, or how long ago. An empty text gives the zero time.
func parseTime(name, text string, now time.Time) (time.Time, error) {
	if text == "" {
		return time.Time{}, nil
	}
	var ago yamldoc.Duration
	at, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "+", 1)) // a URL's + arrives as a space
	if err != nil {
		at, err = time.Parse(time.DateOnly, text)
	}
	if err != nil && ago.UnmarshalText([]byte(text)) == nil {
		at, err = now.Add(-time.Duration(ago)), nil
	}
	if err != nil || at.Year() < 1970 || at.Year() > 2199 {
		return at, badQuery("%s is %.40q; write a time such as 2026-01-31T03:00:00Z, a day, or how long ago, as in 7d",
			name, text)
	}
	return at.UTC(), nil
}
