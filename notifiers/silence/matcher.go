package silence

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"sync"

	"lagwatch/engine/alerting"
	"lagwatch/internal/text/pattern"
)

const maxMatcher = 4096 // bytes

// A Matcher tests one label of an alert. A missing label counts as empty. Its text form is Prometheus's:
// group=billing, group!=billing, group=~"bill.*" or group!~"bill.*".
type Matcher struct {
	name, op, value string
	pattern         *lazyPattern // nil unless op has a ~
}

// A lazyPattern is compiled when it is first used, so a silence that costs too much is refused before that.
type lazyPattern struct {
	cost int
	once sync.Once
	re   *regexp.Regexp
}

var matcherSyntax = regexp.MustCompile(`(?s)^\s*([A-Za-z_]\w*)\s*(=~|!~|!=|=)\s*(.*?)\s*$`)

// ParseMatchers reads some matchers from their text form.
func ParseMatchers(texts ...string) ([]Matcher, error) {
	matchers := make([]Matcher, len(texts))
	for i, text := range texts {
		if err := matchers[i].UnmarshalText([]byte(text)); err != nil {
			return nil, err
		}
	}
	return matchers, nil
}

// AnyOf gives the text of a matcher that passes just some values of a label.
func AnyOf(label string, values ...string) string {
	if len(values) == 1 {
		return label + "=" + strconv.Quote(values[0])
	}
	return label + "=~" + patternOf(values...)
}

// NoneOf gives the text of a matcher that passes all but some values of a label.
func NoneOf(label string, values ...string) string { return label + "!~" + patternOf(values...) }

func patternOf(values ...string) string {
	var patterns []string
	for _, value := range values {
		patterns = append(patterns, regexp.QuoteMeta(value))
	}
	return strconv.Quote(strings.Join(patterns, "|"))
}

// A MatcherError says what is wrong with the text of a matcher.
type MatcherError struct{ error }

func (e MatcherError) Unwrap() error { return e.error }

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Matcher) UnmarshalText(text []byte) error {
	parts := matcherSyntax.FindStringSubmatch(string(text))
	if parts == nil || len(text) > maxMatcher {
		return MatcherError{fmt.Errorf(`%.60q is not a matcher; write one like group=billing or group=~"bill.*", `+
			`of at most %d bytes`, text, maxMatcher)}
	}

	*m = Matcher{name: parts[1], op: parts[2], value: parts[3]}
	if unquoted, err := strconv.Unquote(m.value); err == nil && m.value[0] == '"' {
		m.value = unquoted
	}
	if !strings.HasSuffix(m.op, "~") {
		return nil
	}

	cost, err := pattern.CostOfWhole(m.value)
	if err != nil {
		return MatcherError{err}
	}
	m.pattern = &lazyPattern{cost: cost}
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (m Matcher) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m Matcher) String() string { return m.name + m.op + strconv.Quote(m.value) }

// Label is the name of the label that the matcher tests.
func (m Matcher) Label() string { return m.name }

// Extended gives a matcher that treats a label's new value as this one does its former. It leaves a pattern as it is.
func (m Matcher) Extended(label, former, value string) Matcher {
	if m.name != label || m.pattern != nil || m.value != former {
		return m
	}
	both, err := ParseMatchers(label + m.op[:1] + "~" + patternOf(former, value))
	if err != nil {
		return m
	}
	return both[0]
}

// Matches reports whether some labels pass the test.
func (m Matcher) Matches(labels map[string]string) bool {
	equal := labels[m.name] == m.value
	if m.pattern != nil {
		m.pattern.once.Do(func() { m.pattern.re = regexp.MustCompile(pattern.Anchored(m.value)) }) // it has been parsed
		equal = m.pattern.re.MatchString(labels[m.name])
	}
	if strings.HasPrefix(m.op, "!") {
		return !equal
	}
	return equal
}

// MatchesAll reports whether some labels pass every test.
// It tries the matcher on the team first, so that one team's patterns cost the alerts of others nothing.
func MatchesAll(matchers []Matcher, labels map[string]string) bool {
	return !slices.ContainsFunc(matchers, func(m Matcher) bool { return m.name == alerting.TeamLabel && !m.Matches(labels) }) &&
		!slices.ContainsFunc(matchers, func(m Matcher) bool { return m.name != alerting.TeamLabel && !m.Matches(labels) })
}
