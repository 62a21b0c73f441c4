package config

import (
	"errors"
	"regexp"

	"lagwatch/notifiers/webclient"
)

// Replica configures how this lagwatch shares the work with the others in its replica group.
type Replica struct {
	Group     ReplicaGroup `yaml:"group" jsonschema_description:"the Kafka group that they join; their topic is its name and -state"`
	URL       BaseURL      `yaml:"url" jsonschema_description:"where the others reach this one; by default from listen"`
	BasicAuth *BasicAuth   `yaml:"basic_auth" jsonschema_description:"for the others' servers, if web_config_file asks for a password"`
	TLS       *TLS         `yaml:"tls" jsonschema_description:"for the others' servers"`
}

// A ReplicaGroup is the id of the Kafka group that replicas join. Their state topic is named after it, so it must
// be valid in a topic's name.
type ReplicaGroup string

const longestReplicaGroup = 200

var replicaGroup = regexp.MustCompile(`^[A-Za-z0-9._-]+$`)

// UnmarshalText implements [encoding.TextUnmarshaler].
func (g *ReplicaGroup) UnmarshalText(text []byte) error {
	if len(text) > longestReplicaGroup || !replicaGroup.Match(text) {
		return errors.New("write it like lagwatch-prod, with up to 200 letters, digits, dots, dashes and underscores")
	}
	*g = ReplicaGroup(text)
	return nil
}

// Access reads the credentials for HTTP requests to the other replicas.
func (r Replica) Access() (webclient.Access, error) {
	var o opener
	access := o.access("", "", r.BasicAuth, r.TLS)
	return access, errors.Join(o.errs...)
}
