// Package yamldoc reads lagwatch's YAML files: the config, rules and rule tests.
//
// It is strict about content, so an unknown key is a mistake, but lenient about how a file was saved, so it accepts
// UTF-16, CRLF and no-break spaces. A [Document] collects every mistake, each with its line, column and a hint.
// Parse a file with [Document.Roots], read the nodes with [Document.Decode] or by hand, and then check
// [Document.Err].
package yamldoc

import (
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxProblems is the most mistakes that are reported for one file.
const maxProblems = 100

// A Document is one file that is being read, with the mistakes found so far.
type Document struct {
	Name      string
	Context   string // a prefix for each message, such as "rule PaymentsBehind: "
	Secretive bool   // the file may hold secrets, so errors quote only lines that look harmless

	lines       []string
	hiddenLines map[int]bool
	// These count against the limits, over all YAML documents in the file.
	values, text, patternCost int

	problems  []error
	positions map[any]Position // where each value was read, by the address that Decode stored it at
}

// Mistakes returns how many mistakes have been recorded.
func (d *Document) Mistakes() int { return len(d.problems) }

// Full reports whether the limit on mistakes has been reached, so that no more will be recorded.
func (d *Document) Full() bool { return len(d.problems) >= maxProblems }

// Err returns all the mistakes as one error, or nil.
func (d *Document) Err() error { return errors.Join(d.problems...) }

// Problem builds a Problem at a position, without recording it.
func (d *Document) Problem(p Position, format string, args ...any) *Problem {
	message := d.Context + d.withoutSecrets(fmt.Sprintf(format, args...))
	return &Problem{Position: p, Message: message, Source: d.quotableLine(p.Line)}
}

// FailAt records a mistake at a position.
func (d *Document) FailAt(p Position, format string, args ...any) {
	if !d.Full() {
		d.problems = append(d.problems, d.Problem(p, format, args...))
	}
}

// At returns a node's position.
func (d *Document) At(n *yaml.Node) Position { return Position{d.Name, n.Line, n.Column} }

// Fail records a mistake at a node.
func (d *Document) Fail(n *yaml.Node, format string, args ...any) { d.FailAt(d.At(n), format, args...) }

// plainSpaces normalises line ends, and replaces the no-break spaces of a rule that was pasted from a wiki.
var plainSpaces = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")

// Roots parses the file, and returns the top node of each YAML document in it.
func (d *Document) Roots(data []byte) []*yaml.Node {
	if len(data) > maxFileSize {
		d.FailAt(Position{File: d.Name}, "the file is larger than %d MiB; split it", maxFileSize>>20)
		return nil
	}

	// Handling a byte-order mark here, and not in the YAML library, keeps positions correct.
	if decoded, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data); err == nil {
		data = decoded
	}
	text := plainSpaces.Replace(string(data))
	d.lines = strings.Split(text, "\n")
	isNotText := func(line string) bool { return !utf8.ValidString(line) || strings.Contains(line, "\x00") }
	if i := slices.IndexFunc(d.lines, isNotText); i >= 0 {
		d.FailAt(Position{d.Name, i + 1, 1}, "the line is not UTF-8 text; save the file as UTF-8")
		return nil
	}

	var roots []*yaml.Node
	decoder := yaml.NewDecoder(strings.NewReader(text))
	for {
		var root yaml.Node
		err := decoder.Decode(&root)
		if errors.Is(err, io.EOF) {
			return roots
		}
		if err != nil {
			d.failSyntax(err)
			return nil
		}
		if !d.withinLimits(&root) {
			return nil
		}
		roots = append(roots, root.Content...)
	}
}

// resolve follows an alias.
func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull reports whether a value is absent or empty.
func IsNull(n *yaml.Node) bool { return n == nil || n.Tag == "!!null" }

// An Entry is one pair of a mapping.
type Entry struct{ Key, Value *yaml.Node }

// Entries lists a mapping's pairs in order, followed by those that it merges in through <<. The mapping's own keys
// win over merged ones. what names the mapping in errors.
func (d *Document) Entries(n *yaml.Node, what string) []Entry {
	var entries []Entry
	definedIn := map[string]*yaml.Node{} // the mapping that supplied each key
	visited := map[*yaml.Node]bool{}

	queue := []*yaml.Node{n}
	for len(queue) > 0 {
		next := queue[0]
		queue = queue[1:]
		if IsNull(next) || visited[resolve(next)] {
			continue
		}
		mapping := resolve(next)
		visited[mapping] = true
		if mapping.Kind != yaml.MappingNode {
			d.hideLine(mapping.Line)
			d.Fail(mapping, "%s must be written as key: value pairs", what)
			continue
		}

		for pair := range slices.Chunk(mapping.Content, 2) {
			key, value := resolve(pair[0]), resolve(pair[1])
			switch owner := definedIn[key.Value]; {
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				queue = append(queue, value.Content...)
			case key.Tag == "!!merge":
				queue = append(queue, value)
			case owner == mapping:
				d.hideLine(key.Line)
				d.Fail(key, "%.60q is given twice; remove one", key.Value)
			case owner == nil:
				definedIn[key.Value] = mapping
				entries = append(entries, Entry{key, value})
			}
		}
	}
	return entries
}

// Fields reads a mapping that may hold only the given keys. An empty value counts as absent.
func (d *Document) Fields(n *yaml.Node, what string, keys ...string) map[string]*yaml.Node {
	fields := map[string]*yaml.Node{}
	for _, e := range d.Entries(n, what) {
		switch {
		case !slices.Contains(keys, e.Key.Value):
			d.failUnknownKey(e, what, keys)
		case !IsNull(e.Value):
			fields[e.Key.Value] = e.Value
		}
	}
	return fields
}

// Scalar returns a single value as text, even if YAML would read it as a number or a boolean.
func (d *Document) Scalar(n *yaml.Node, what string) (string, bool) {
	switch {
	case n.Kind != yaml.ScalarNode:
		d.Fail(n, "%s must be one value; put it in quotes if it starts with { or [", what)
	case d.startsWithBang(n):
		d.Fail(n, "YAML takes a leading ! for a tag; put %s in quotes", what)
	default:
		return n.Value, true
	}
	return "", false
}

// startsWithBang reports whether a value starts with an unquoted "!". It looks at the file's text, because the
// parser drops the ! of "! known(lag)" without a trace.
func (d *Document) startsWithBang(n *yaml.Node) bool {
	if n.Line < 1 || n.Line > len(d.lines) {
		return false
	}
	column := 0
	for i := range d.lines[n.Line-1] {
		column++
		if column == n.Column {
			rest := d.lines[n.Line-1][i:]
			return strings.HasPrefix(rest, "!") && !strings.HasPrefix(rest, "!!str")
		}
	}
	return false
}

// Locate returns the position in the file of the rune at an offset in a scalar's value. Quoting and folding add
// characters and change spaces, but keep all other characters in order, so Locate matches those one by one.
func (d *Document) Locate(n *yaml.Node, offset int) Position {
	value := []rune(n.Value)
	wanted := slices.DeleteFunc(value[:min(offset+1, len(value))], unicode.IsSpace)
	p := d.At(n)
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 { // the value starts on the line after the | or >
		p.Line++
		p.Column = 1
	}

	for len(wanted) > 0 && p.Line <= len(d.lines) {
		line := []rune(d.lines[p.Line-1])
		for ; p.Column <= len(line); p.Column++ {
			if line[p.Column-1] != wanted[0] {
				continue
			}
			wanted = wanted[1:]
			if len(wanted) == 0 {
				return p
			}
		}
		p.Line++
		p.Column = 1
	}
	return d.At(n)
}
