// Package yamldoc reads YAML strictly, as people really save it, and reports every mistake
// with its place and its cure.
package yamldoc

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
	textunicode "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// maxProblems bounds what is reported of one file.
const maxProblems = 100

// A Document is one file being read, with its mistakes so far.
type Document struct {
	Name      string
	Context   string // put before each message, such as "rule PaymentsBehind: "
	Secretive bool   // its lines may hold secrets, so only harmless ones are quoted

	lines    []string
	values   int // so far, in all its YAML documents
	problems []error
	places   map[any]Position // by the address that Decode filled
}

// Mistakes counts them.
func (d *Document) Mistakes() int { return len(d.problems) }

// Full reports that no more mistakes will be noted.
func (d *Document) Full() bool { return len(d.problems) >= maxProblems }

// Err joins the mistakes.
func (d *Document) Err() error { return errors.Join(d.problems...) }

var mayBeSecret = regexp.MustCompile(`(?i)pass|token|secret|url|key|auth|header|://|^[^:]*$|x-`)

// Problem makes one, without noting it.
func (d *Document) Problem(p Position, format string, args ...any) *Problem {
	problem := &Problem{Position: p, Message: d.Context + fmt.Sprintf(format, args...)}
	if p.Line >= 1 && p.Line <= len(d.lines) && (!d.Secretive || !mayBeSecret.MatchString(d.lines[p.Line-1])) {
		problem.Source = d.lines[p.Line-1]
	}
	return problem
}

// FailAt notes a mistake.
func (d *Document) FailAt(p Position, format string, args ...any) {
	if !d.Full() {
		d.problems = append(d.problems, d.Problem(p, format, args...))
	}
}

// At gives a node's position.
func (d *Document) At(n *yaml.Node) Position { return Position{d.Name, n.Line, n.Column} }

// Fail notes a mistake in a node.
func (d *Document) Fail(n *yaml.Node, format string, args ...any) { d.FailAt(d.At(n), format, args...) }

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// plainSpaces evens out line ends, and the no-break spaces of a rule pasted from a wiki.
var plainSpaces = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")

// Roots parses the file, and gives the top of each YAML document in it.
func (d *Document) Roots(data []byte) []*yaml.Node {
	if len(data) > maxFileSize {
		d.FailAt(Position{File: d.Name}, "the file is larger than %d MiB; split it", maxFileSize>>20)
		return nil
	}
	// Decoding here, not in the YAML library, keeps positions true after a byte-order mark.
	if decoded, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data); err == nil {
		data = decoded
	}
	text := plainSpaces.Replace(string(data))
	d.lines = strings.Split(text, "\n")
	if i := slices.IndexFunc(d.lines, func(l string) bool { return !utf8.ValidString(l) || strings.Contains(l, "\x00") }); i >= 0 {
		d.FailAt(Position{d.Name, i + 1, 1}, "the line is not UTF-8 text; save the file as UTF-8")
		return nil
	}

	var roots []*yaml.Node
	for decoder := yaml.NewDecoder(strings.NewReader(text)); ; {
		var root yaml.Node
		if err := decoder.Decode(&root); errors.Is(err, io.EOF) {
			return roots
		} else if err != nil {
			line, message := 1, err.Error()
			if m := yamlError.FindStringSubmatch(message); m != nil {
				line, _ = strconv.Atoi(m[1])
				message = m[2]
			}
			if bytes.HasPrefix(bytes.TrimSpace(data), []byte("```")) {
				message = "it starts with a Markdown fence, so remove the lines with ```"
			}
			if d.Secretive { // the parser quotes an alias, which a password that starts with * looks like
				message, _, _ = strings.Cut(message, " '")
			}
			d.FailAt(Position{d.Name, max(1, line), 1}, `not YAML (%s); indent with spaces, and quote a value that starts with { ! " or * or holds ": "`, message)
			return nil
		}
		if !d.withinLimits(&root) {
			return nil
		}
		roots = append(roots, root.Content...)
	}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

// IsNull holds for a value that is absent or empty.
func IsNull(n *yaml.Node) bool { return n == nil || n.Tag == "!!null" }

// An Entry is one pair of a mapping.
type Entry struct{ Key, Value *yaml.Node }

// Entries lists a mapping in order, with what it merges in through <<.
func (d *Document) Entries(n *yaml.Node, what string) []Entry {
	var entries []Entry
	taken, visited := map[string]*yaml.Node{}, map[*yaml.Node]bool{}
	for queue := []*yaml.Node{n}; len(queue) > 0; queue = queue[1:] {
		if IsNull(queue[0]) || visited[resolve(queue[0])] {
			continue
		}
		mapping := resolve(queue[0])
		visited[mapping] = true
		if mapping.Kind != yaml.MappingNode {
			d.Fail(mapping, "%s must be written as key: value pairs", what)
			continue
		}
		for pair := range slices.Chunk(mapping.Content, 2) {
			key, value := resolve(pair[0]), resolve(pair[1])
			switch owner := taken[key.Value]; {
			case key.Tag == "!!merge" && value.Kind == yaml.SequenceNode:
				queue = append(queue, value.Content...)
			case key.Tag == "!!merge":
				queue = append(queue, value)
			case owner == mapping:
				d.Fail(key, "%.60q is given twice; remove one", key.Value)
			case owner == nil:
				taken[key.Value] = mapping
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
		if name, _, _ := strings.Cut(e.Key.Value, ":"); d.Secretive && name != e.Key.Value {
			d.Fail(e.Key, "put a space after the colon that follows %.60q", name)
		} else if !slices.Contains(keys, e.Key.Value) {
			d.Fail(e.Key, "unknown key %.60q in %s; %s", e.Key.Value, what, Suggest(e.Key.Value, keys))
		} else if !IsNull(e.Value) {
			fields[e.Key.Value] = e.Value
		}
	}
	return fields
}

// Scalar reads one value as text, whatever YAML would make of it.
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

// startsWithBang looks at the text, because YAML drops the ! of "! known(lag)" without a trace.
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

// Locate finds a rune of a scalar in the file. Quoting and folding add characters and
// change spaces, but keep the others in order.
func (d *Document) Locate(n *yaml.Node, offset int) Position {
	value := []rune(n.Value)
	wanted := slices.DeleteFunc(value[:min(offset+1, len(value))], unicode.IsSpace)
	p := d.At(n)
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		p.Line = p.Line + 1
		p.Column = 1
	}
	for ; len(wanted) > 0 && p.Line <= len(d.lines); p.Line, p.Column = p.Line+1, 1 {
		for line := []rune(d.lines[p.Line-1]); p.Column <= len(line); p.Column++ {
			if line[p.Column-1] != wanted[0] {
				continue
			}
			wanted = wanted[1:]
			if len(wanted) == 0 {
				return p
			}
		}
	}
	return d.At(n)
}
