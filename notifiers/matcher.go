package notifiers

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
)

const maxMatcher = 4096 // bytes

// A Matcher tests one label of an alert. A missing label counts as empty. Its text form is Prometheus's:
// group=billing, group!=billing, group=~"bill.*" or group!~"bill.*".
type Matcher struct {
	name, op, value string
	pattern         *regexp.Regexp
}

var matcherSyntax = regexp.MustCompile(`(?s)^\s*([A-Za-z_]\w*)\s*(=~|!~|!=|=)\s*(.*?)\s*$`)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (m *Matcher) UnmarshalText(text []byte) error {
	parts := matcherSyntax.FindStringSubmatch(string(text))
	if parts == nil || len(text) > maxMatcher {
		return fmt.Errorf(`%.60q is not a matcher; write one like group=billing or group=~"bill.*", `+
			`of at most %d bytes`, text, maxMatcher)
	}

	*m = Matcher{name: parts[1], op: parts[2], value: parts[3]}
	if unquoted, err := strconv.Unquote(m.value); err == nil && m.value[0] == '"' {
		m.value = unquoted
	}
	if !strings.HasSuffix(m.op, "~") {
		return nil
	}

	// Compile the pattern without anchors first, since one like "a)|(b" would be valid inside them, and escape them.
	_, err := regexp.Compile(m.value)
	if err == nil {
		m.pattern, err = regexp.Compile(`^(?s:` + m.value + `)$`)
	}
	if err != nil {
		return fmt.Errorf(`%w; a pattern is a regular expression, such as "order-.*"`, err)
	}
	return nil
}

// MarshalText implements [encoding.TextMarshaler].
func (m Matcher) MarshalText() ([]byte, error) { return []byte(m.String()), nil }

func (m Matcher) String() string { return m.name + m.op + strconv.Quote(m.value) }

func (m Matcher) matches(labels map[string]string) bool {
	equal := labels[m.name] == m.value
	if m.pattern != nil {
		equal = m.pattern.MatchString(labels[m.name])
	}
	if strings.HasPrefix(m.op, "!") {
		return !equal
	}
	return equal
}

func matchesAll(matchers []Matcher, labels map[string]string) bool {
	return !slices.ContainsFunc(matchers, func(m Matcher) bool { return !m.matches(labels) })
}
