package config

import (
	"bytes"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"

	"lagwatch/internal/text/yamldoc"
)

// KeepableCopy writes out the data that the team was parsed from, without comments or secrets. If a receiver has a value
// that could be a secret, the copy has no receivers or routes, and so leaves the team's alerts to the config's.
func (t *Team) KeepableCopy(data []byte) []byte {
	hasSecret := slices.ContainsFunc(t.Receivers, Receiver.mayHoldSecret)
	doc := &yamldoc.Document{}
	var out bytes.Buffer
	encoder := yaml.NewEncoder(&out)
	for _, root := range doc.Roots(data) {
		kept := &yaml.Node{Kind: yaml.MappingNode}
		for _, e := range doc.Entries(root, "") {
			if key := e.Key.Value; !hasSecret || (key != "receivers" && key != "routes") {
				kept.Content = append(kept.Content, writtenOut(e.Key), writtenOut(e.Value))
			}
		}
		_ = encoder.Encode(kept) // these nodes have been read from YAML
	}
	return out.Bytes()
}

// writtenOut copies a node with its aliases replaced, since their anchors may be left out.
func writtenOut(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return writtenOut(n.Alias)
	}
	bare := &yaml.Node{Kind: n.Kind, Style: n.Style, Tag: n.Tag, Value: n.Value}
	for _, child := range n.Content {
		bare.Content = append(bare.Content, writtenOut(child))
	}
	return bare
}

// mayHoldSecret counts every header and body, and a webhook's address, since services put their keys in all of those.
func (r Receiver) mayHoldSecret() bool {
	switch {
	case r.Slack != nil:
		return r.Slack.WebhookURL+r.Slack.Token+r.Slack.AppToken != "" || hasCredentials(r.Slack.APIURL)
	case r.PagerDuty != nil:
		return r.PagerDuty.RoutingKey != "" || hasCredentials(r.PagerDuty.URL)
	case r.Email != nil:
		return r.Email.Password != "" || (r.Email.OAuth != nil && r.Email.OAuth.ClientSecret != "")
	case r.Alertmanager != nil:
		a := r.Alertmanager
		return a.BearerToken != "" || a.BasicAuth.hasPassword() || len(a.Headers) > 0 || hasCredentials(append([]string{a.URL}, a.URLs...)...)
	default:
		w := r.Webhook
		return w.URL+w.BearerToken+w.SigningSecret != "" || w.BasicAuth.hasPassword() || len(w.Headers) > 1 || w.Body != nil // one header is lagwatch's
	}
}

func (b *BasicAuth) hasPassword() bool { return b != nil && b.Password != "" }

// hasCredentials is for a service's own addresses, which can hide a secret only in a user or a query.
func hasCredentials(addresses ...string) bool {
	return strings.ContainsAny(strings.Join(addresses, ""), "@?")
}
