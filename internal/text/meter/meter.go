// Package meter bounds the work of a user's Go template.
//
// A template can loop, recurse and build strings without end, and cannot be stopped from outside. So it is made to pay
// for each step and for each string, out of an allowance.
package meter

import (
	"errors"
	"fmt"
	"reflect"
	"regexp"
	"strconv"
	"strings"
	"text/template"
	"text/template/parse"
	"unicode"
)

const (
	stepCost = 64 // bytes
	// chargeFunction ends up after every command of a template.
	chargeFunction = "_charge"
)

var errTooMuchWork = errors.New("it loops too long, or makes too much text")

// A Meter is shared by some templates. It is not safe for concurrent use.
type Meter struct {
	left int
	text strings.Builder
}

// Reset sets the allowance, in bytes.
func (m *Meter) Reset(allowance int) { m.left = allowance }

func (m *Meter) charge(cost int) error {
	m.left -= cost
	if m.left < 0 {
		return errTooMuchWork
	}
	return nil
}

// Write takes the text of the template that Execute runs.
func (m *Meter) Write(text []byte) (int, error) {
	if err := m.charge(stepCost + len(text)); err != nil {
		return 0, err
	}
	return m.text.Write(text)
}

// Execute runs a template that has been through [Rewrite].
func (m *Meter) Execute(t *template.Template, data any) (string, error) {
	defer m.text.Reset()
	err := t.Execute(m, data)
	return m.text.String(), err
}

// Functions replace those of text/template that make text. They are enough for a template that cannot loop.
func (m *Meter) Functions() template.FuncMap {
	return template.FuncMap{
		chargeFunction: m.chargeResult,
		"printf":       m.printf,
		"print":        m.joining(fmt.Sprint),
		"println":      m.joining(fmt.Sprintln),
		"html":         m.joining(template.HTMLEscaper),
		"js":           m.joining(template.JSEscaper),
		"urlquery":     m.joining(template.URLQueryEscaper),
	}
}

// Rewrite makes a template pay for its loops too. It must have been parsed with a meter's Functions.
func Rewrite(t *template.Template) {
	for _, defined := range t.Templates() {
		addCharges(defined.Root)
	}
}

func (m *Meter) chargeResult(result reflect.Value) (reflect.Value, error) {
	if result.Kind() == reflect.String {
		return result, m.charge(stepCost + result.Len())
	}
	return result, m.charge(stepCost)
}

// joining makes a function that takes any number of values pay for them before it has made its text.
func (m *Meter) joining(join func(...any) string) func(...any) (string, error) {
	return func(values ...any) (string, error) {
		if err := m.chargeValues(values, 1); err != nil {
			return "", err
		}
		return join(values...), nil
	}
}

func (m *Meter) chargeValues(values []any, times int) error {
	for _, value := range values {
		if err := m.charge(times * len(fmt.Sprint(value))); err != nil {
			return err
		}
	}
	return nil
}

// verbFlags matches a verb of printf's up to its letter.
var verbFlags = regexp.MustCompile(`%[-+# \d.*\[\]]*`)

// paddingOf gives the most that a verb's width and precision can add. fmt takes neither beyond a million.
func paddingOf(flags string) (bytes int) {
	const widest = 1_000_000
	for _, digits := range strings.FieldsFunc(flags, func(r rune) bool { return !unicode.IsDigit(r) }) {
		width, _ := strconv.Atoi(digits) // too large a number gives the largest
		bytes += min(width, widest)
	}
	return bytes + widest*strings.Count(flags, "*")
}

func (m *Meter) printf(format string, values ...any) (string, error) {
	usesOfValue := 1 + strings.Count(format, "[") // only an index lets a value be used again
	if err := m.chargeValues(values, usesOfValue); err != nil {
		return "", err
	}

	// A width applies to each part of a list, a map or a struct, of which there are no more than it has bytes.
	parts := 1
	for _, value := range values {
		switch value.(type) {
		case string, float64, int, bool:
		default:
			parts += len(fmt.Sprint(value))
		}
	}
	for _, verb := range verbFlags.FindAllString(format, -1) {
		if err := m.charge(parts * paddingOf(verb)); err != nil {
			return "", err
		}
	}
	return fmt.Sprintf(format, values...), nil
}

// addCharges starts each list of nodes with an empty text, which is a step to pay for, and passes each command's result to the meter.
func addCharges(node parse.Node) {
	switch node := node.(type) {
	case *parse.ListNode:
		if node != nil {
			for _, child := range node.Nodes {
				addCharges(child)
			}
			node.Nodes = append([]parse.Node{&parse.TextNode{NodeType: parse.NodeText}}, node.Nodes...)
		}
	case *parse.PipeNode:
		if node != nil {
			node.Cmds = withCharges(node.Cmds)
		}
	case *parse.ActionNode:
		addCharges(node.Pipe)
	case *parse.TemplateNode:
		addCharges(node.Pipe)
	case *parse.ChainNode:
		addCharges(node.Node)
	case *parse.IfNode:
		addCharges(&node.BranchNode)
	case *parse.RangeNode:
		addCharges(&node.BranchNode)
	case *parse.WithNode:
		addCharges(&node.BranchNode)
	case *parse.BranchNode:
		addCharges(node.Pipe)
		addCharges(node.List)
		addCharges(node.ElseList)
	}
}

func withCharges(commands []*parse.CommandNode) (charged []*parse.CommandNode) {
	for _, command := range commands {
		for _, argument := range command.Args {
			addCharges(argument)
		}
		charge := parse.NewIdentifier(chargeFunction).SetPos(command.Pos)
		charged = append(charged, command, &parse.CommandNode{NodeType: parse.NodeCommand, Pos: command.Pos, Args: []parse.Node{charge}})
	}
	return charged
}
