package notifiers

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"text/template"
	"time"
	"unicode/utf8"

	"lagwatch/engine"
)

// A bodyTemplate renders a custom webhook body: a JSON value whose strings are templates. The value is marshalled
// only after rendering, so no template and no name from Kafka can break the JSON.
type bodyTemplate func(*templateData) (any, error)

// templateData is what a body's templates can use.
type templateData struct {
	Status, Severity, Reason string
	Cluster, Group           string
	Summary, Description     string
	Cause, NextStep          string
	Runbook, Link            string
	Text                     string // the whole message, as a terminal gets it
	Labels, Annotations      map[string]string
	Alerts                   []engine.Alert
}

func newTemplateData(m Message) *templateData {
	text := newMessageText(m)
	lead := m.Alerts[0]
	return &templateData{
		Status:      m.status(),
		Severity:    lead.Severity.String(),
		Reason:      string(m.Reason),
		Cluster:     m.Cluster,
		Group:       lead.Group(),
		Summary:     text.headline,
		Description: text.description,
		Cause:       lead.Annotations["cause"],
		NextStep:    text.nextStep,
		Runbook:     text.runbook,
		Link:        m.link(),
		Text:        text.plain(m),
		Labels:      lead.Labels,
		Annotations: lead.Annotations,
		Alerts:      m.Alerts,
	}
}

// chatLookalikes replaces the characters that chat services read as mentions, links or markup. The services
// have no way of escaping in common.
var chatLookalikes = strings.NewReplacer("<", "‹", ">", "›", "@", "＠", "](", "] (")

var templateFunctions = template.FuncMap{
	"upper": strings.ToUpper,
	"inert": chatLookalikes.Replace,
	"cut":   cutToBytes,
}

// cutToBytes shortens text to a number of bytes, between two characters, and marks the cut.
func cutToBytes(limit int, text string) string {
	if len(text) <= limit {
		return text
	}
	end := max(0, limit-len("…"))
	for end > 0 && !utf8.RuneStart(text[end]) {
		end--
	}
	return text[:end] + "…"
}

// parseBody compiles a body and renders it with test messages, so that a misspelt field is reported when the
// config loads and not during an incident.
func parseBody(body map[string]any) (bodyTemplate, error) {
	withHint := func(err error) error {
		return fmt.Errorf("%w; a template can use fields such as {{ .Summary }} and {{ .Text }}", err)
	}

	render, err := parseValue("body", body)
	if err != nil {
		return nil, withHint(err)
	}
	for _, resolved := range []bool{false, true} {
		if _, err := render(newTemplateData(Trial("receiver", time.Unix(0, 0), resolved))); err != nil {
			return nil, withHint(err)
		}
	}
	return render, nil
}

// parseValue compiles any JSON value. path names the value in errors.
func parseValue(path string, value any) (bodyTemplate, error) {
	switch value := value.(type) {
	case string:
		return parseString(path, value)
	case []any:
		return parseList(path, value)
	case map[string]any:
		return parseObject(path, value)
	default:
		return func(*templateData) (any, error) { return value, nil }, nil
	}
}

func parseString(path, source string) (bodyTemplate, error) {
	t, err := template.New(path).Option("missingkey=zero").Funcs(templateFunctions).Parse(source)
	if err != nil {
		return nil, err
	}

	return func(data *templateData) (any, error) {
		var text strings.Builder
		err := t.Execute(&text, data)
		return text.String(), err
	}, nil
}

func parseList(path string, list []any) (bodyTemplate, error) {
	items := make([]bodyTemplate, len(list))
	for i, item := range list {
		var err error
		items[i], err = parseValue(fmt.Sprint(path, ".", i), item)
		if err != nil {
			return nil, err
		}
	}

	return func(data *templateData) (any, error) {
		rendered := make([]any, len(items))
		for i, render := range items {
			value, err := render(data)
			if err != nil {
				return nil, err
			}
			rendered[i] = value
		}
		return rendered, nil
	}, nil
}

func parseObject(path string, object map[string]any) (bodyTemplate, error) {
	names := slices.Sorted(maps.Keys(object))
	fields := make([]bodyTemplate, len(names))
	for i, name := range names {
		var err error
		fields[i], err = parseValue(path+"."+name, object[name])
		if err != nil {
			return nil, err
		}
	}

	return func(data *templateData) (any, error) {
		rendered := make(map[string]any, len(names))
		for i, render := range fields {
			value, err := render(data)
			if err != nil {
				return nil, err
			}
			rendered[names[i]] = value
		}
		return rendered, nil
	}, nil
}
