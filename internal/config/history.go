package config

import (
	"cmp"
	"fmt"
	"time"

	"github.com/dustin/go-humanize"

	"lagwatch/engine/objective"
	"lagwatch/internal/text/yamldoc"
)

const day = 24 * time.Hour

// History says how much of the past to keep.
type History struct {
	Retention         Retention `yaml:"retention" jsonschema_description:"of each group's lag and rates; by default 35d"`
	IncidentRetention Retention `yaml:"incident_retention" jsonschema_description:"by default 90d"`
	Budget            Size      `yaml:"budget" jsonschema_description:"the most disk that both may take; by default 2GB"`
}

// Or fills in what is not set from another, and then from the defaults.
func (h History) Or(other History) History {
	return History{
		Retention:         cmp.Or(h.Retention, other.Retention, Retention(35*day)),
		IncidentRetention: cmp.Or(h.IncidentRetention, other.IncidentRetention, Retention(90*day)),
		Budget:            cmp.Or(h.Budget, other.Budget, 2*humanize.GByte),
	}
}

// A Retention is how long something is kept.
type Retention time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (r *Retention) UnmarshalText(text []byte) error {
	var d yamldoc.Duration
	if d.UnmarshalText(text) != nil || time.Duration(d) < day || time.Duration(d) > 400*day {
		return fmt.Errorf("%.40q is not a retention; write a time from 1d to 400d", text)
	}
	*r = Retention(d)
	return nil
}

// MarshalText implements [encoding.TextMarshaler]. It is empty if the retention is not set.
func (r Retention) MarshalText() ([]byte, error) {
	if r == 0 {
		return nil, nil
	}
	return []byte(time.Duration(r).String()), nil
}

// A Size is in bytes.
type Size int64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (s *Size) UnmarshalText(text []byte) error {
	bytes, err := humanize.ParseBytes(string(text))
	if err != nil || bytes < humanize.MByte || bytes > humanize.PByte {
		return fmt.Errorf("%.40q is not a budget; write a size of 1MB or more, such as 500MB or 20GB", text)
	}
	*s = Size(bytes)
	return nil
}

// MarshalText implements [encoding.TextMarshaler]. It is empty if the size is not set.
func (s Size) MarshalText() ([]byte, error) {
	if s == 0 {
		return nil, nil
	}
	return []byte(humanize.Bytes(uint64(s))), nil
}

// An Objective is the share of time for which a group should be within so long.
type Objective struct {
	Within yamldoc.Duration `yaml:"within" jsonschema:"required" jsonschema_description:"the longest that a record should wait, such as 30s"`
	Share  yamldoc.Share    `yaml:"share" jsonschema:"required" jsonschema_description:"of the time over 28 days, such as 99.9%"`
}

func (f *File) checkObjective(o *Objective) {
	if o == nil {
		return
	}
	if within := time.Duration(o.Within); within < time.Second || within > longestOverride || o.Share == 0 {
		f.fail(o, "an objective needs a within of 1s to 30d, and a share, as in {within: 30s, share: 99.9%%}")
	}
}

func (o *Objective) forEngine() objective.Target {
	if o == nil {
		return objective.Target{}
	}
	return objective.Target{Within: time.Duration(o.Within), Share: float64(o.Share)}
}
