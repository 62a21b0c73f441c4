package rules

import (
	"errors"
	"fmt"
	"maps"
	"reflect"
	"regexp"
	"slices"
	"strings"
	"text/template"
	"text/template/parse"
	"unicode/utf8"

	"lagwatch/internal/yamldoc"
)

// maxAnnotation bounds an annotation's template, and what it gives, in bytes.
const maxAnnotation = 4096

type annotation struct {
	source   string
	template *template.Template
}

// Annotate renders the rule's own annotations. values holds the alert's labels and its
// subject's signals, by name. A template that fails gives its own text and the reason,
// since a page with a bad annotation is better than none.
func (r *Rule) Annotate(values map[string]any) map[string]string {
	rendered := make(map[string]string, len(r.annotations))
	for name, a := range r.annotations {
		var out cappedText
		if err := a.template.Execute(&out, values); err != nil && !errors.Is(err, errFull) {
			rendered[name] = fmt.Sprintf("%s (%v)", a.source, err)
		} else {
			rendered[name] = strings.TrimSpace(strings.ToValidUTF8(out.String(), ""))
		}
	}
	return rendered
}

var errFull = errors.New("annotation is full")

type cappedText struct{ strings.Builder }

func (c *cappedText) Write(p []byte) (int, error) {
	n, _ := c.Builder.Write(p[:min(len(p), maxAnnotation-c.Len())])
	if n < len(p) {
		return n, errFull
	}
	return n, nil
}

var templateErrorPrefix = regexp.MustCompile(`^template: [^:]*:\d+: `)

// parseAnnotation compiles a template of the rule, whose scope and labels are already set.
func (r *Rule) parseAnnotation(name, source string, catalogue Catalogue) (*annotation, []fault) {
	if len(source) > maxAnnotation {
		return nil, []fault{{0, fmt.Sprintf("the annotation is longer than %d bytes; link to the rest", maxAnnotation)}}
	}
	t, err := template.New(name).Option("missingkey=error").Funcs(comparisons).Parse(source)
	if err != nil {
		message := templateErrorPrefix.ReplaceAllString(err.Error(), "")
		return nil, []fault{{0, message + "; write a label or signal as {{ .group }}"}}
	}
	c := templateCheck{rule: r, catalogue: catalogue, source: source, labelsOnly: name == "summary"}
	if len(t.Templates()) > 1 {
		return nil, []fault{{0, unsupportedAction}}
	}
	c.walk(t.Root)
	return &annotation{source, t}, c.faults
}

// Without loops, calls and variables, a template's cost is bounded and its names can be checked.
const unsupportedAction = "annotations can use {{ .name }}, if and functions such as printf, but not range, with, template or variables"

type templateCheck struct {
	rule       *Rule
	catalogue  Catalogue
	source     string
	labelsOnly bool
	faults     []fault
}

func (c *templateCheck) fail(n parse.Node, message string) {
	c.faults = append(c.faults, fault{utf8.RuneCountInString(c.source[:n.Position()]), message})
}

func (c *templateCheck) walk(node parse.Node) {
	switch n := node.(type) {
	case *parse.ListNode:
		for _, child := range n.Nodes {
			c.walk(child)
		}
	case *parse.ActionNode:
		c.walk(n.Pipe)
	case *parse.IfNode:
		c.walk(n.Pipe)
		c.walk(n.List)
		if n.ElseList != nil {
			c.walk(n.ElseList)
		}
	case *parse.PipeNode:
		if len(n.Decl) > 0 {
			c.fail(n, unsupportedAction)
			return
		}
		for _, command := range n.Cmds {
			for _, arg := range command.Args {
				c.walk(arg)
			}
		}
	case *parse.FieldNode:
		c.field(n)
	case *parse.TextNode, *parse.StringNode, *parse.NumberNode, *parse.BoolNode, *parse.IdentifierNode:
	default:
		c.fail(n, unsupportedAction)
	}
}

func (c *templateCheck) field(n *parse.FieldNode) {
	name := n.Ident[0]
	labels := slices.Concat(scopeLabels[c.rule.Scope], slices.Sorted(maps.Keys(c.rule.Labels)))
	i, notSignal := c.catalogue.find(name, c.rule.Scope)
	switch isLabel := slices.Contains(labels, name); {
	case len(n.Ident) > 1:
		c.fail(n, fmt.Sprintf("labels and signals have no parts; write {{ .%s }}", n.Ident[len(n.Ident)-1]))
	case isLabel:
	case notSignal != nil && slices.ContainsFunc(c.catalogue, func(s Signal) bool { return s.Name == name }):
		c.fail(n, notSignal.Error())
	case notSignal != nil:
		c.fail(n, fmt.Sprintf("unknown label or signal %.60q; %s", name, yamldoc.Suggest(name, append(labels, c.catalogue.names(c.rule.Scope)...))))
	case c.catalogue[i].Takes != Nothing:
		c.fail(n, name+" takes a value, so only expressions can use it; show another signal here")
	case c.labelsOnly:
		c.fail(n, fmt.Sprintf("a summary may use labels only, because some receivers deduplicate on it; move %s to description", name))
	}
}

// try renders a template once, which shows a function that is given the wrong things.
func (r *Rule) try(a *annotation, catalogue Catalogue) []fault {
	values := map[string]any{}
	for _, s := range catalogue {
		values[s.Name] = 1.0
		if s.Unit == Text {
			values[s.Name] = "text"
		}
	}
	for _, name := range slices.Concat(scopeLabels[r.Scope], slices.Collect(maps.Keys(r.Labels))) {
		values[name] = "text"
	}
	var out cappedText
	if err := a.template.Execute(&out, values); err != nil && !errors.Is(err, errFull) {
		_, why, _ := strings.Cut(err.Error(), " at <")
		return []fault{{0, "the template fails at <" + why + "; compare a signal with a number, and a label with text in quotes"}}
	} else if strings.Contains(out.String(), "%!") && !strings.Contains(a.source, "%!") {
		return []fault{{0, `printf is given the wrong verb; write "%.0f" for a signal, and "%s" for a label`}}
	}
	return nil
}

// comparisons stand in for the templates' own, which refuse a float beside a whole number.
var comparisons = template.FuncMap{
	"lt": ordering(func(a, b float64) bool { return a < b }), "le": ordering(func(a, b float64) bool { return a <= b }),
	"gt": ordering(func(a, b float64) bool { return a > b }), "ge": ordering(func(a, b float64) bool { return a >= b }),
	"eq": func(a reflect.Value, others ...reflect.Value) bool {
		return slices.ContainsFunc(others, func(b reflect.Value) bool { return plain(a) == plain(b) })
	},
	"ne": func(a, b reflect.Value) bool { return plain(a) != plain(b) },
}

// plain gives a number of any type as a float64.
func plain(v reflect.Value) any {
	switch {
	case v.Kind() == reflect.Interface:
		return plain(v.Elem())
	case v.CanFloat():
		return v.Float()
	case v.CanInt():
		return float64(v.Int())
	default:
		return fmt.Sprint(v)
	}
}

func ordering(holds func(a, b float64) bool) func(a, b reflect.Value) (bool, error) {
	return func(a, b reflect.Value) (bool, error) {
		x, xIsNumber := plain(a).(float64)
		y, yIsNumber := plain(b).(float64)
		if !xIsNumber || !yIsNumber {
			return false, errors.New("it takes two numbers")
		}
		return holds(x, y), nil
	}
}
