package config

import (
	"strings"

	"lagwatch/notifiers"
	"lagwatch/notifiers/pagerduty"
)

// PagerDuty configures a receiver for the Events API v2 integration of a PagerDuty service.
type PagerDuty struct {
	RoutingKey     string `yaml:"routing_key"`
	RoutingKeyFile string `yaml:"routing_key_file"`
	URL            string `yaml:"url" jsonschema_description:"by default https://events.pagerduty.com/v2/enqueue"`
}

func (p *PagerDuty) check(f *File) {
	f.checkRequiredSecret(p, "routing_key", &p.RoutingKey, &p.RoutingKeyFile)
}

func (p *PagerDuty) open(o *opener) (notifiers.Receiver, error) {
	return pagerduty.New(o.secret(p.RoutingKey, p.RoutingKeyFile, strings.Repeat("0", 32)), p.URL, o.guard, o.notes)
}

func (p *PagerDuty) holdsSecret() bool { return p.RoutingKey != "" || hasCredentials(p.URL) }
