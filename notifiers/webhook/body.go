package webhook

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"text/template"
	"time"
	"unicode/utf8"

	"lagwatch/engine/alerting"
	"lagwatch/internal/text/meter"
	"lagwatch/notifiers"
)

const (
	maxBodySource  = 64 << 10 // bytes of JSON
	bodyAllowance  = 2 << 20  // bytes of work for one message
	maxStandInText = 1000     // bytes
)

// A customBody is a webhook's body: a JSON value whose strings are templates. The value is marshalled
// only after rendering, so no template and no name from Kafka can break the JSON.
type customBody struct {
	parsed any

	mu    sync.Mutex // the templates share the meter, so one message is rendered at a time
	meter meter.Meter
}

// templateData is what a body's templates can use.
type templateData struct {
	Status, Severity, Reason string
	Cluster, Group, Incident string
	Summary, Description     string
	Cause, NextStep          string
	Runbook, Link            string
	Text                     string // the whole message, as a terminal gets it
	Labels, Annotations      map[string]string
	Alerts                   []alerting.Alert
}

func newTemplateData(m notifiers.Message) *templateData {
	text := m.Text()
	lead := m.Alerts[0]
	return &templateData{
		Status:      m.Status(),
		Severity:    lead.Severity.String(),
		Reason:      string(m.Reason),
		Cluster:     m.Cluster,
		Group:       lead.Group(),
		Incident:    text.Incident,
		Summary:     text.Headline,
		Description: text.Description,
		Cause:       lead.Annotations["cause"],
		NextStep:    text.NextStep,
		Runbook:     text.Runbook,
		Link:        m.Link(),
		Text:        text.Plain(),
		Labels:      lead.Labels,
		Annotations: lead.Annotations,
		Alerts:      m.Alerts[:m.Listed(len(m.Alerts))],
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
func parseBody(fields map[string]any) (*customBody, error) {
	if source, _ := json.Marshal(fields); len(source) > maxBodySource {
		return nil, fmt.Errorf("a body can have up to %d kB; shorten it", maxBodySource>>10)
	}

	b := &customBody{}
	var err error
	b.parsed, err = mapStrings("body", fields, b.parse)
	for _, resolved := range []bool{false, true} {
		if err == nil {
			_, err = b.render(notifiers.Trial("receiver", time.Unix(0, 0), resolved))
		}
	}
	if err != nil {
		return nil, fmt.Errorf("%w; a template can use fields such as {{ .Summary }} and {{ .Text }}", err)
	}
	return b, nil
}

func (b *customBody) parse(path, source string) (any, error) {
	t, err := template.New(path).Option("missingkey=zero").Funcs(templateFunctions).Funcs(b.meter.Functions()).Parse(source)
	if err == nil {
		meter.Rewrite(t)
	}
	return t, err
}

// render fails only for a message in its full form. In a plainer one, the message's text stands in for a template that fails.
func (b *customBody) render(m notifiers.Message) (any, error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.meter.Reset(bodyAllowance)
	data := newTemplateData(m)
	return mapStrings("body", b.parsed, func(_ string, t *template.Template) (any, error) {
		text, err := b.meter.Execute(t, data)
		if err != nil && m.Form != notifiers.FullForm {
			b.meter.Reset(bodyAllowance / 64) // so that one endless template does not cost the others their text
			return cutToBytes(maxStandInText, chatLookalikes.Replace(data.Text)), nil
		}
		return text, err
	})
}

// mapStrings copies a JSON value, and replaces each of its strings, which may have become templates. path names it in errors.
func mapStrings[T any](path string, value any, replace func(path string, leaf T) (any, error)) (_ any, err error) {
	switch value := value.(type) {
	case []any:
		list := make([]any, len(value))
		for i, item := range value {
			list[i], err = mapStrings(fmt.Sprint(path, ".", i), item, replace)
			if err != nil {
				return nil, err
			}
		}
		return list, nil
	case map[string]any:
		object := make(map[string]any, len(value))
		for _, name := range slices.Sorted(maps.Keys(value)) {
			object[name], err = mapStrings(path+"."+name, value[name], replace)
			if err != nil {
				return nil, err
			}
		}
		return object, nil
	case T:
		return replace(path, value)
	default:
		return value, nil
	}
}
