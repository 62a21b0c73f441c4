package yamldoc

import (
	"regexp"
	"strings"

	"lagwatch/internal/text/human"
)

// A mistake can put a secret anywhere: under the wrong key, in a key, or in a file that is taken for a rule file.
// So an error quotes the file only where that looks harmless. Its position still names the place.

var (
	// secretLine matches a line of any file, and secretConfigLine one of a file that is known to hold secrets.
	secretLine       = regexp.MustCompile(`(?i)(pass|token|secret|key|authorization)\w*["']?\s*[:=]`)
	secretConfigLine = regexp.MustCompile(`(?i)pass|token|secret|url|key|auth|header|://|^[^:]*$|x-`)
	// configLine gives away a config that cannot be parsed, and so may be taken for another kind of file.
	configLine = regexp.MustCompile(`^\s*(clusters|receivers|heartbeat):`)

	quoted = regexp.MustCompile(`"(?:[^"\\]|\\.)*"` + "|`[^`]*`")
	// A missing brace makes a function of the text that follows it in a template.
	undefinedFunction = regexp.MustCompile(`function ".*" not defined`)
	// secretAndValue matches a value into which a wrong indent has folded the next line.
	secretAndValue = regexp.MustCompile(`(?i)(pass|token|secret|key|auth)\w*[\s:=]+[^\s"]`)
)

// quotableLine returns the text of a line, or "" if there is no such line or it may hold a secret.
func (d *Document) quotableLine(number int) string {
	if number < 1 || number > len(d.lines) {
		return ""
	}
	line := d.lines[number-1]
	isRisky := d.hiddenLines[number] || (d.Secretive && secretConfigLine.MatchString(line))
	if isRisky || secretLine.MatchString(line) || human.LooksSecret(line) {
		return ""
	}
	return line
}

// hideLine is for a line whose key says nothing of its value, such as that of a header.
// It does nothing in a file that holds no secrets.
func (d *Document) hideLine(number int) {
	if !d.Secretive {
		return
	}
	if d.hiddenLines == nil {
		d.hiddenLines = map[int]bool{}
	}
	d.hiddenLines[number] = true
}

// withoutSecrets blanks the quotations in a message that may be secrets.
func (d *Document) withoutSecrets(message string) string {
	if !d.Secretive {
		return message
	}
	message = undefinedFunction.ReplaceAllString(message, "a function is not defined")
	return quoted.ReplaceAllStringFunc(message, func(text string) string {
		if human.LooksSecret(text) || secretAndValue.MatchString(text) {
			return `"…"`
		}
		return text
	})
}

// failUnknownKey quotes no more of a key than can be a key. In {password:hunter2} the secret is part of the key,
// and in {password: hunter,2} its end is a key with no value.
func (d *Document) failUnknownKey(e Entry, what string, keys []string) {
	name, _, hasColon := strings.Cut(e.Key.Value, ":")
	name, _, _ = strings.Cut(name, "=")
	name, _, _ = strings.Cut(name, " ")
	isNearAKey := closest(name, keys) != ""
	d.hideLine(e.Key.Line)
	switch {
	case d.Secretive && IsNull(e.Value) && !isNearAKey:
		d.Fail(e.Key, "unknown key in %s; if it is part of a value, put that in quotes, and otherwise %s", what, Suggest("", keys))
	case hasColon && isNearAKey:
		d.Fail(e.Key, "put a space after the colon that follows %.60q", name)
	case d.Secretive:
		d.Fail(e.Key, "unknown key %.60q in %s; %s", name, what, Suggest(name, keys))
	default:
		d.Fail(e.Key, "unknown key %.60q in %s; %s", e.Key.Value, what, Suggest(e.Key.Value, keys))
	}
}
