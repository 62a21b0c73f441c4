package framework

import (
	"regexp"
	"strings"
)

// A Role is what a topic's name says that it takes.
type Role uint8

// The roles.
const (
	Ordinary Role = iota
	Possible      // it is named as Spring Cloud Stream names its dead letters, and as an ordinary topic may be too
	Retries
	DeadLetters
)

const (
	deadWord = `(?:dlt|dlq|dead[-._]?letters?)`
	// tail is what may follow such a word: the number of an attempt, a delay, or a word that adds nothing.
	tail = `(?:[-._]?\d+(?:ms|s|sec|m|min|h)?|[-._](?:topic|queue))*`
)

var (
	failureSuffix = regexp.MustCompile(`(?i)^(.+?)(?:[-._](?:retry|retries|(` + deadWord + `))` + tail + `)+$`)
	failurePrefix = regexp.MustCompile(`(?i)^` + deadWord + `(?:[-._](?:topic|queue))?[-._](.+)$`)
)

// SourceOf takes the name of a retry or dead-letter topic apart. The source is a topic's name, a group's or a connector's, or
// a topic's and a group's together. Spring names the groups that read these topics in the same way.
func SourceOf(name string) (source string, role Role) {
	if match := failureSuffix.FindStringSubmatch(name); match != nil {
		if match[2] == "" {
			return match[1], Retries
		}
		return match[1], DeadLetters
	}
	if match := failurePrefix.FindStringSubmatch(name); match != nil {
		return match[1], DeadLetters
	}
	if both, found := strings.CutPrefix(name, "error."); found && strings.Contains(both, ".") {
		return both, Possible
	}
	return "", Ordinary
}

// IsSure reports whether the name alone shows that a topic takes failed records.
func (r Role) IsSure() bool { return r > Possible }
