package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"

	"github.com/robfig/cron/v3"

	"lagwatch/engine/normal"
)

const maxCronSpec = 256 // bytes

// A cronSpec is a schedule as Kubernetes and crontab write it: five fields, or a name such as @daily.
type cronSpec struct {
	source string
	spec   cron.SpecSchedule
}

// In a crontab, Sunday is 7 as well as 0. The parser knows only 0.
var (
	rangeToSunday = regexp.MustCompile(`-7(,|$)`)
	sundayAlone   = regexp.MustCompile(`(^|,)7(,|$)`)
)

func (c *cronSpec) UnmarshalText(text []byte) error {
	fields := strings.Fields(string(text))
	c.source = strings.Join(fields, " ")
	switch {
	case len(text) > maxCronSpec:
		return fmt.Errorf("the schedule is longer than %d bytes; use ranges and steps, as in */5 7-18 * * *", maxCronSpec)
	case strings.Contains(c.source, "TZ="):
		return errors.New("a schedule cannot name its time zone; give that in time_zone")
	case len(fields) == 5:
		fields[4] = sundayAlone.ReplaceAllString(rangeToSunday.ReplaceAllString(fields[4], "-6,0$1"), "${1}0$2")
	}

	parsed, err := cron.ParseStandard(strings.Join(fields, " "))
	if err != nil {
		return fmt.Errorf(`%.60q is not a schedule (%w); write minute, hour, day, month and weekday, as in "0 2 * * *"`, text, err)
	}
	spec, hasTimes := parsed.(*cron.SpecSchedule)
	if !hasTimes {
		return errors.New("@every does not say when a run is due; use commit_interval for that")
	}
	if spec.Next(time.Unix(0, 0)).IsZero() {
		return fmt.Errorf("%.60q never comes; check its day and month", text)
	}
	c.spec = *spec
	return nil
}

// in gives the schedule in a time zone, which may be nil. It gives nil if there is no schedule.
func (c cronSpec) in(zone *time.Location) normal.Cron {
	if c.source == "" {
		return nil
	}
	c.spec.Location = cmp.Or(zone, time.UTC)
	return c
}

func (c cronSpec) String() string { return fmt.Sprintf("%q in %s", c.source, c.spec.Location) }

// Next leaves out the hour that comes twice when the clocks go back, because most schedulers run a job only in the first.
func (c cronSpec) Next(after time.Time) time.Time {
	next := c.spec.Next(after)
	for !next.IsZero() && next.In(c.spec.Location).Hour() == next.Add(-time.Hour).In(c.spec.Location).Hour() {
		next = c.spec.Next(next)
	}
	return next
}
