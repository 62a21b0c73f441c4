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

// A bodyTemplate fills in the strings of a JSON value. Since it is marshalled afterwards,
// no template and no name from Kafka can break the JSON.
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
	b, lead := newBrief(m), m.Alerts[0]
	return &templateData{
		Status: m.status(), Severity: lead.Severity.String(), Reason: string(m.Reason), Cluster: m.Cluster, Group: m.Group,
		Summary: b.headline, Description: b.description, Cause: lead.Annotations["cause"], NextStep: b.nextStep, Runbook: b.runbook, Link: m.link(),
		Text: b.plain(m), Labels: lead.Labels, Annotations: lead.Annotations, Alerts: m.Alerts,
	}
}

// Chat services read these as mentions, links or markup, and have no escape in common.
var defused = strings.NewReplacer("<", "‹", ">", "›", "@", "＠", "](", "] (")

var templateFunctions = template.FuncMap{
	"upper": strings.ToUpper,
	"inert": defused.Replace,
	"cut": func(bytes int, text string) string {
		if len(text) <= bytes {
			return text
		}
		end := max(0, bytes-len("…"))
		for end > 0 && !utf8.RuneStart(text[end]) {
			end--
		}
		return text[:end] + "…"
	},
}

// parseBody also tries the templates, so that a misspelt field shows at once and not in an incident.
func parseBody(body map[string]any) (bodyTemplate, error) {
	t, err := parseValue("body", body)
	for _, resolved := range []bool{false, true} {
		if err == nil {
			_, err = t(newTemplateData(Trial("receiver", time.Unix(0, 0), resolved)))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; a template can use fields such as {{ .Summary }} and {{ .Text }}", err)
	}
	return t, nil
}

func parseValue(path string, value any) (bodyTemplate, error) {
	switch value := value.(type) {
	case string:
		t, err := template.New(path).Option("missingkey=zero").Funcs(templateFunctions).Parse(value)
		return func(data *templateData) (any, error) {
			var text strings.Builder
			err := t.Execute(&text, data)
			return text.String(), err
		}, err
	case []any:
		items := make([]bodyTemplate, len(value))
		for i, item := range value {
			var err error
			items[i], err = parseValue(fmt.Sprint(path, ".", i), item)
			if err != nil {
				return nil, err
			}
		}
		return func(data *templateData) (_ any, err error) {
			filled := make([]any, len(items))
			for i := 0; i < len(items) && err == nil; i++ {
				filled[i], err = items[i](data)
			}
			return filled, err
		}, nil
	case map[string]any:
		return parseObject(path, value)
	default:
		return func(*templateData) (any, error) { return value, nil }, nil
	}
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
	return func(data *templateData) (_ any, err error) {
		filled := make(map[string]any, len(names))
		for i := 0; i < len(names) && err == nil; i++ {
			filled[names[i]], err = fields[i](data)
		}
		return filled, err
	}, nil
}
