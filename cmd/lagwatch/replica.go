package main

import (
	"cmp"
	"crypto/rand"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/internal/config"
	"lagwatch/internal/kafka"
	"lagwatch/internal/replica"
	"lagwatch/offsets"
)

// replicaFlags say whom to share the clusters with.
type replicaFlags struct{ config.Replica }

func (f *replicaFlags) register(cmd *cobra.Command) {
	textVar(cmd, &f.Group, "replica-group", "share the work with every lagwatch that has this `ID`, through Kafka")
	textVar(cmd, &f.URL, "replica-url", "the `URL` at which the other replicas reach this one (default from --listen)")
}

// replication gives what a run's replicas of every cluster have in common. Its Group is empty if there are none.
func (f *runFlags) replication(file *config.File, sources []offsets.Config) (replica.Config, error) {
	group := string(cmp.Or(f.replica.Group, file.Replica.Group))
	switch {
	case group == "" && f.replica.URL != "":
		return replica.Config{}, wrongCallf("--replica-url needs --replica-group")
	case group == "" || f.dryRun: // which must neither write nor take shards from those that page
		return replica.Config{}, nil
	case f.record != "":
		return replica.Config{}, wrongCallf(`a replica sees only some groups; in place of --record, run "lagwatch record" beside it`)
	}
	own := "^" + regexp.QuoteMeta(group) + "$"
	for i := range sources {
		filter := &sources[i].Groups
		if sources[i].Method == offsets.ByPolling {
			return replica.Config{}, wrongCallf("replicas share the partitions of __consumer_offsets, so they cannot poll; leave out --replica-group, or set the source to topic")
		}
		if filter.Exclude == nil {
			filter.Exclude = regexp.MustCompile(own)
		} else {
			filter.Exclude = regexp.MustCompile(own + "|" + filter.Exclude.String())
		}
	}
	access, err := file.Replica.Access()
	self := replica.Peer{ID: strings.ToLower(rand.Text()[:10]), URL: string(cmp.Or(f.replica.URL, file.Replica.URL))}
	return replica.Config{Group: group, Self: self, Peers: replica.NewClient(access)}, err
}

// newReplica is nil in a run that has none.
func (r *runner) newReplica(source offsets.Config) *replica.Replica {
	c := r.replicas
	if c.Group == "" {
		return nil
	}
	c.Brokers = source.Brokers
	c.Security = kafka.Security{TLS: source.TLS, SASL: source.SASL}
	c.Dispatcher = r.dispatcher
	c.Log = source.Log
	return replica.New(c)
}
