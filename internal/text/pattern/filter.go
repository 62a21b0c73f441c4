package pattern

import "regexp"

// A Filter passes the names that match Include and not Exclude. A nil pattern has no say.
type Filter struct{ Include, Exclude *regexp.Regexp }

// Passes reports whether a group or topic of that name is wanted.
func (f Filter) Passes(name []byte) bool {
	return (f.Include == nil || f.Include.Match(name)) && (f.Exclude == nil || !f.Exclude.Match(name))
}

// PassesAll reports whether it has no pattern.
func (f Filter) PassesAll() bool { return f == Filter{} }

// Accepts reports whether a name matches a pattern. A nil pattern accepts any name.
func Accepts(re *regexp.Regexp, name string) bool { return re == nil || re.MatchString(name) }
