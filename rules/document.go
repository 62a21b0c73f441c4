package rules

import (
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

type position struct {
	file         string
	line, column int // from 1; the column counts runes
}

func (p position) String() string { return fmt.Sprintf("%s:%d:%d", p.file, p.line, p.column) }

// maxErrors bounds what is reported of one file.
const maxErrors = 20

// A document reads one YAML file strictly, and gathers its mistakes with their positions.
type document struct {
	name    string
	lines   []string
	context string // put before each message, such as "rule PaymentsBehind: "
	errs    []error
}

func (d *document) failAt(p position, format string, args ...any) {
	if len(d.errs) < maxErrors {
		d.errs = append(d.errs, fmt.Errorf("%s: %s%s", p, d.context, fmt.Sprintf(format, args...)))
	}
}

func (d *document) at(n *yaml.Node) position { return position{d.name, n.Line, n.Column} }

func (d *document) fail(n *yaml.Node, format string, args ...any) { d.failAt(d.at(n), format, args...) }

var yamlError = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)`)

// plainSpaces evens out line ends, and the no-break spaces of a rule pasted from a wiki.
var plainSpaces = strings.NewReplacer("\r\n", "\n", "\r", "\n", "\u00a0", " ")

// roots parses the file, and gives the top of each YAML document in it.
func (d *document) roots(data []byte) []*yaml.Node {
	// Decoding here, not in the YAML library, keeps positions true after a byte-order mark.
	if decoded, _, err := transform.Bytes(textunicode.BOMOverride(transform.Nop), data); err == nil {
		data = decoded
	}
	text := plainSpaces.Replace(string(data))
	d.lines = strings.Split(text, "\n")
	if i := slices.IndexFunc(d.lines, func(l string) bool { return !utf8.ValidString(l) || strings.Contains(l, "\x00") }); i >= 0 {
		d.failAt(position{d.name, i + 1, 1}, "the line is not UTF-8 text; save the file as UTF-8")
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
			d.failAt(position{d.name, max(1, line), 1}, `not YAML (%s); indent with spaces, and quote a value that starts with { ! " or * or holds ": "`, message)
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

func isNull(n *yaml.Node) bool { return n == nil || n.Tag == "!!null" }

type entry struct{ key, value *yaml.Node }

// entries lists a mapping in order, with what it merges in through <<.
func (d *document) entries(n *yaml.Node, what string) []entry {
	var entries []entry
	taken, visited := map[string]*yaml.Node{}, map[*yaml.Node]bool{}
	for queue := []*yaml.Node{n}; len(queue) > 0; queue = queue[1:] {
		if isNull(queue[0]) || visited[resolve(queue[0])] {
			continue
		}
		mapping := resolve(queue[0])
		visited[mapping] = true
		if mapping.Kind != yaml.MappingNode {
			d.fail(mapping, "%s must be written as key: value pairs", what)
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
				d.fail(key, "%.60q is given twice; remove one", key.Value)
			case owner == nil:
				taken[key.Value] = mapping
				entries = append(entries, entry{key, value})
			}
		}
	}
	return entries
}

// fields reads a mapping that may hold only the given keys. An empty value counts as absent.
func (d *document) fields(n *yaml.Node, what string, keys ...string) map[string]*yaml.Node {
	fields := map[string]*yaml.Node{}
	for _, e := range d.entries(n, what) {
		if !slices.Contains(keys, e.key.Value) {
			d.fail(e.key, "unknown key %.60q in %s; %s", e.key.Value, what, suggest(e.key.Value, keys))
		} else if !isNull(e.value) {
			fields[e.key.Value] = e.value
		}
	}
	return fields
}

// scalar reads one value as text, whatever YAML would make of it.
func (d *document) scalar(n *yaml.Node, what string) (string, bool) {
	switch {
	case n.Kind != yaml.ScalarNode:
		d.fail(n, "%s must be one value; put it in quotes if it starts with { or [", what)
	case d.startsWithBang(n):
		d.fail(n, "YAML takes a leading ! for a tag; put %s in quotes", what)
	default:
		return n.Value, true
	}
	return "", false
}

// startsWithBang looks at the text, because YAML drops the ! of "! known(lag)" without a trace.
func (d *document) startsWithBang(n *yaml.Node) bool {
	if n.Line < 1 || n.Line > len(d.lines) {
		return false
	}
	column := 0
	for i := range d.lines[n.Line-1] {
		if column++; column == n.Column {
			rest := d.lines[n.Line-1][i:]
			return strings.HasPrefix(rest, "!") && !strings.HasPrefix(rest, "!!str")
		}
	}
	return false
}

// failIn reports faults inside a scalar.
func (d *document) failIn(n *yaml.Node, faults []fault) {
	for _, f := range faults[:min(len(faults), maxErrors)] {
		d.failAt(d.locate(n, f.offset), "%s", f.message)
	}
}

// locate finds a rune of a scalar in the file. Quoting and folding add characters and
// change spaces, but keep the others in order.
func (d *document) locate(n *yaml.Node, offset int) position {
	value := []rune(n.Value)
	wanted := slices.DeleteFunc(value[:min(offset+1, len(value))], unicode.IsSpace)
	p := d.at(n)
	if n.Style&(yaml.LiteralStyle|yaml.FoldedStyle) != 0 {
		p.line, p.column = p.line+1, 1
	}
	for ; len(wanted) > 0 && p.line <= len(d.lines); p.line, p.column = p.line+1, 1 {
		for line := []rune(d.lines[p.line-1]); p.column <= len(line); p.column++ {
			if line[p.column-1] != wanted[0] {
				continue
			}
			if wanted = wanted[1:]; len(wanted) == 0 {
				return p
			}
		}
	}
	return d.at(n)
}
