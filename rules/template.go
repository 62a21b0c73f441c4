package rules

import (
	"errors"
	"fmt"
	"iter"
	"maps"
	"regexp"
	"slices"
	"strings"
	"sync"
	"text/template"
	"text/template/parse"
	"unicode/utf8"

	"lagwatch/internal/text/meter"
	"lagwatch/internal/text/yamldoc"
)

// maxAnnotation is the most bytes in an annotation's template, and in its rendered text.
const maxAnnotation = 4096

type annotation struct {
	source   string
	template *template.Template
	labels   []string // those that it names as {{ .labels.name }}
	fields   []field  // all else that it names

	mu    sync.Mutex // groups are judged on several cores
	meter meter.Meter
}

// A field is a name that a template shows. signal is its index in the catalogue, or -1 if it can only be a label.
type field struct {
	name   string
	signal int
}

// Fields yields each name that the rule's annotations show, with the index of the signal that has that name, or else -1.
func (r *Rule) Fields() iter.Seq2[string, int] {
	return func(yield func(string, int) bool) {
		for _, a := range r.annotations {
			for _, f := range a.fields {
				if !yield(f.name, f.signal) {
					return
				}
			}
		}
	}
}

// Annotate renders the rule's own annotations. values holds its [Rule.Fields] by name, and all the alert's labels as "labels".
// If a template fails, its annotation is the template's source and the error, since a page with a bad annotation
// is better than no page.
func (r *Rule) Annotate(values map[string]any) map[string]string {
	rendered := make(map[string]string, len(r.annotations))
	for name, a := range r.annotations {
		text, err := a.render(values)
		if err != nil {
			rendered[name] = fmt.Sprintf("%s (%v)", a.source, err)
			continue
		}
		rendered[name] = strings.TrimSpace(strings.ToValidUTF8(text, ""))
	}
	return rendered
}

// render cuts the text off after maxAnnotation bytes, which may be in the middle of a character.
func (a *annotation) render(values map[string]any) (string, error) {
	if len(a.labels) > 0 { // a group need not have a label that overrides give to others
		given, _ := values["labels"].(map[string]string)
		labels := map[string]string{}
		for _, name := range a.labels {
			labels[name] = given[name]
		}
		values = maps.Clone(values)
		values["labels"] = labels
	}

	a.mu.Lock()
	defer a.mu.Unlock()
	a.meter.Reset(8 * maxAnnotation)
	var out cappedText
	if err := a.template.Execute(&out, values); err != nil && !errors.Is(err, errFull) {
		return "", err
	}
	return out.String(), nil
}

var errFull = errors.New("annotation is full")

// cappedText is a writer that fails with errFull after maxAnnotation bytes.
type cappedText struct{ strings.Builder }

func (c *cappedText) Write(p []byte) (int, error) {
	n, _ := c.Builder.Write(p[:min(len(p), maxAnnotation-c.Len())])
	if n < len(p) {
		return n, errFull
	}
	return n, nil
}

var templateErrorPrefix = regexp.MustCompile(`^template: [^:]*:\d+: `)

// parseAnnotation compiles and checks one of the rule's templates. The rule's scope and labels must already be set.
func (r *Rule) parseAnnotation(name, source string, catalogue Catalogue) (*annotation, []mistake) {
	if len(source) > maxAnnotation {
		message := fmt.Sprintf("the annotation is longer than %d bytes; link to the rest", maxAnnotation)
		return nil, []mistake{{0, message}}
	}

	a := &annotation{source: source}
	t, err := template.New(name).Option("missingkey=error").Funcs(templateComparisons).Funcs(a.meter.Functions()).Parse(source)
	if err != nil {
		message := templateErrorPrefix.ReplaceAllString(err.Error(), "")
		return nil, []mistake{{0, message + "; write a label or signal as {{ .group }}"}}
	}
	if len(t.Templates()) > 1 { // it has a define or a block
		return nil, []mistake{{0, unsupportedAction}}
	}

	c := templateCheck{rule: r, catalogue: catalogue, source: source, labelsOnly: name == "summary"}
	c.walk(t.Root)
	a.template = t
	a.labels = c.groupLabels
	a.fields = c.fields
	return a, c.mistakes
}

const unsupportedAction = "annotations can use {{ .name }}, if and functions such as printf, " +
	"but not range, with, template or variables"

// A templateCheck collects the mistakes in a parsed template. It rejects loops, nested templates and variables,
// because without them a template's cost is bounded and every name in it can be checked.
type templateCheck struct {
	rule        *Rule
	catalogue   Catalogue
	source      string
	labelsOnly  bool
	groupLabels []string
	fields      []field
	mistakes    []mistake
}

func (c *templateCheck) fail(n parse.Node, message string) {
	c.mistakes = append(c.mistakes, mistake{utf8.RuneCountInString(c.source[:n.Position()]), message})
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

// field checks that {{ .name }} is a label, or a signal that this annotation may show.
func (c *templateCheck) field(n *parse.FieldNode) {
	name := n.Ident[0]
	labels := slices.Concat(scopeLabels[c.rule.Scope], slices.Sorted(maps.Keys(c.rule.Labels)))
	i, err := c.catalogue.find(name, c.rule.Scope)
	if len(n.Ident) == 1 {
		c.fields = append(c.fields, field{name, c.catalogue.indexOfName(name)})
	}
	switch {
	case name == "labels" && len(n.Ident) == 2 && !slices.Contains(labels, n.Ident[1]):
		c.groupLabels = append(c.groupLabels, n.Ident[1])
	case len(n.Ident) > 1:
		c.fail(n, fmt.Sprintf("labels and signals have no parts; write {{ .%s }}", n.Ident[len(n.Ident)-1]))
	case slices.Contains(labels, name): // any annotation may use a label
	case err != nil && c.catalogue.has(name): // a signal of another scope
		c.fail(n, err.Error())
	case err != nil:
		known := slices.Concat(labels, c.catalogue.names(c.rule.Scope))
		c.fail(n, fmt.Sprintf("unknown label or signal %.60q; %s. A label from an override is written {{ .labels.NAME }}",
			name, yamldoc.Suggest(name, known)))
	case c.catalogue[i].Takes != Nothing:
		c.fail(n, name+" takes a value, so only expressions can use it; show another signal here")
	case c.labelsOnly:
		c.fail(n, fmt.Sprintf("a summary may use labels only, because some receivers deduplicate on it; "+
			"move %s to description", name))
	}
}

// testRender renders a template once with sample values, to catch a function that is given the wrong types.
func (r *Rule) testRender(a *annotation, catalogue Catalogue) []mistake {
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

	text, err := a.render(values)
	if err != nil {
		_, why, _ := strings.Cut(err.Error(), " at <")
		return []mistake{{0, "the template fails at <" + why +
			"; compare a signal with a number, and a label with text in quotes"}}
	}
	if strings.Contains(text, "%!") && !strings.Contains(a.source, "%!") { // how fmt marks a wrong verb
		return []mistake{{0, `printf is given the wrong verb; write "%.0f" for a signal, and "%s" for a label`}}
	}
	return nil
}
