package yamldoc

import (
	"fmt"
	"regexp"
	"strconv"
	"strings"
	"time"

	"github.com/prometheus/common/model"

	"lagwatch/internal/text/pattern"
)

// A Code is a whole number that may be negative.
type Code int

// A Duration is written as in rules: 250ms, 90s, 1h30m or 2d.
type Duration time.Duration

// UnmarshalText implements [encoding.TextUnmarshaler].
func (d *Duration) UnmarshalText(text []byte) error {
	value, err := time.ParseDuration(string(text))
	if err != nil { // Go's parser does not know days, but Prometheus's does
		var days model.Duration
		days, err = model.ParseDuration(string(text))
		value = time.Duration(days)
	}
	*d = Duration(value)
	if err != nil || value < 0 {
		return fmt.Errorf("%.40q is not a time; write one with its unit, such as 30s, 5m or 1h30m", text)
	}
	return nil
}

const maxPattern = 4096 // bytes

// A Pattern is a regular expression that must match the whole of a name.
type Pattern struct {
	source string
	re     *regexp.Regexp
	cost   int
}

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Pattern) UnmarshalText(text []byte) error {
	if len(text) > maxPattern {
		return fmt.Errorf("the pattern is longer than %d bytes; split it", maxPattern)
	}
	re, cost, err := pattern.Whole(string(text))
	if err != nil {
		return err
	}
	*p = Pattern{source: string(text), re: re, cost: cost}
	return nil
}

// Regexp returns the anchored regular expression, or nil if the pattern was not given.
func (p Pattern) Regexp() *regexp.Regexp { return p.re }

func (p Pattern) String() string { return p.source }

// AnyOf returns a regular expression that matches what any of the patterns matches, or nil if there are none.
func AnyOf(patterns []Pattern) *regexp.Regexp {
	var sources []string
	for _, p := range patterns {
		if p.re != nil {
			sources = append(sources, p.re.String())
		}
	}
	if len(sources) == 0 {
		return nil
	}
	return regexp.MustCompile(strings.Join(sources, "|"))
}

// A Share is the share of time that an objective asks for. It is written as a percentage, and kept as a part of 1.
type Share float64

// UnmarshalText implements [encoding.TextUnmarshaler].
func (p *Share) UnmarshalText(text []byte) error {
	number, hasSign := strings.CutSuffix(strings.TrimSpace(string(text)), "%")
	share, err := strconv.ParseFloat(strings.TrimSpace(number)+"e-2", 64) // dividing by 100 would round a second time
	if !hasSign || err != nil || !(share >= 0.5 && share <= 0.99999) {
		return fmt.Errorf("%.40q is not a share; write a percentage from 50%% to 99.999%%, with its sign, such as 99.9%%", text)
	}
	*p = Share(share)
	return nil
}
