package main

import (
	"cmp"
	"errors"
	"fmt"
	"log/slog"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/internal/config"
	"lagwatch/internal/yamldoc"
	"lagwatch/offsets"
)

// clusterFlags say which cluster to read, and how. They beat what a config file says of its clusters.
type clusterFlags struct {
	given                  config.Cluster
	useTLS                 bool
	tls                    config.TLS
	sasl                   config.SASL
	password, clientSecret secretFlags
	patterns               [4]yamldoc.Pattern
	log                    func() *slog.Logger
}

func (k *clusterFlags) register(cmd *cobra.Command) {
	f := cmd.Flags()
	f.StringSliceVar(&k.given.Brokers, "brokers", nil, "`HOST:PORT` of one or more brokers, separated by commas")
	f.StringVar(&k.given.Name, "cluster", "", "the cluster's `NAME` (default Kafka's cluster id), or which of the config's to use")
	textVar(cmd, &k.given.Poll, "poll", "the `TIME` between two watermark polls (default 2s)")
	f.StringVar(&k.given.Source, "source", "", "where commits come from: `auto|topic|poll` (default auto)")
	for i, name := range []string{"include-groups", "exclude-groups", "include-topics", "exclude-topics"} {
		verb, what, _ := strings.Cut(name, "-")
		textVar(cmd, &k.patterns[i], name, verb+" the "+what+" whose whole name matches this `PATTERN`")
	}

	f.BoolVar(&k.useTLS, "tls", false, "use TLS, which any other --tls flag implies")
	f.StringVar(&k.tls.CAFile, "tls-ca-file", "", "trust the authorities in this PEM `FILE` (default the system's)")
	f.StringVar(&k.tls.CertFile, "tls-cert-file", "", "the PEM `FILE` of lagwatch's own certificate")
	f.StringVar(&k.tls.KeyFile, "tls-key-file", "", "the PEM `FILE` of its key")
	f.StringVar(&k.tls.ServerName, "tls-server-name", "", "the `NAME` in the brokers' certificates, if that is not the one dialled")

	f.StringVar(&k.sasl.Mechanism, "sasl-mechanism", "", "the `MECHANISM`: plain, scram-sha-256, scram-sha-512, oauthbearer or aws-msk-iam")
	f.StringVar(&k.sasl.Username, "sasl-username", "", "the `NAME` to log in with")
	k.password.register(cmd, "sasl-password", "its `PASSWORD`")
	f.StringVar(&k.sasl.TokenURL, "sasl-token-url", "", "oauthbearer: the `URL` that gives tokens for client credentials")
	f.StringVar(&k.sasl.ClientID, "sasl-client-id", "", "oauthbearer: the client's `ID`")
	k.clientSecret.register(cmd, "sasl-client-secret", "oauthbearer: the client's `SECRET`")
	f.StringSliceVar(&k.sasl.Scopes, "sasl-scopes", nil, "oauthbearer: the `SCOPES` to ask for")
	f.StringVar(&k.sasl.Region, "sasl-region", "", "aws-msk-iam: the `REGION` (default the one in the broker's name)")
	k.log = logFlag(cmd)
}

func (k *clusterFlags) override(c config.Cluster) config.Cluster {
	c.Name = cmp.Or(k.given.Name, c.Name)
	c.Poll = cmp.Or(k.given.Poll, c.Poll)
	c.Source = cmp.Or(k.given.Source, c.Source)
	for i, list := range []*[]yamldoc.Pattern{&c.Groups.Include, &c.Groups.Exclude, &c.Topics.Include, &c.Topics.Exclude} {
		if k.patterns[i].Regexp() != nil {
			*list = k.patterns[i : i+1]
		}
	}
	if k.useTLS || k.tls != (config.TLS{}) {
		t := cmp.Or(c.TLS, &config.TLS{})
		c.TLS = &config.TLS{
			CAFile: cmp.Or(k.tls.CAFile, t.CAFile), CertFile: cmp.Or(k.tls.CertFile, t.CertFile),
			KeyFile: cmp.Or(k.tls.KeyFile, t.KeyFile), ServerName: cmp.Or(k.tls.ServerName, t.ServerName),
		}
	}
	s := *cmp.Or(c.SASL, &config.SASL{})
	s.Mechanism = cmp.Or(k.sasl.Mechanism, s.Mechanism)
	s.Username = cmp.Or(k.sasl.Username, s.Username)
	s.Region = cmp.Or(k.sasl.Region, s.Region)
	s.TokenURL = cmp.Or(k.sasl.TokenURL, s.TokenURL)
	s.ClientID = cmp.Or(k.sasl.ClientID, s.ClientID)
	k.password.override(&s.Password, &s.PasswordFile)
	k.clientSecret.override(&s.ClientSecret, &s.ClientSecretFile)
	if len(k.sasl.Scopes) > 0 {
		s.Scopes = k.sasl.Scopes
	}
	if s.Mechanism+s.Username+s.Password+s.PasswordFile+s.TokenURL+s.ClientID != "" {
		c.SASL = &s
	}
	return c
}

// clusters gives the flags' cluster, or else the config's.
func (k *clusterFlags) clusters(file *config.File) ([]config.Cluster, error) {
	all := slices.Clone(file.Clusters)
	switch {
	case len(all) > 0 && len(k.given.Brokers) > 0:
		return nil, wrongCallf("--brokers cannot go with a config that has clusters; leave one out")
	case len(k.given.Brokers) > 0:
		all = []config.Cluster{k.given}
	case len(all) == 0:
		return nil, wrongCallf("say which cluster to read, as in --brokers kafka-1:9092, or with --config")
	case k.given.Name != "" && all[0].Name != "":
		all = slices.DeleteFunc(all, func(c config.Cluster) bool { return c.Name != k.given.Name })
		if len(all) == 0 {
			return nil, wrongCallf("the config has no cluster named %.128q; give --cluster one of its names", k.given.Name)
		}
	}
	var errs []error
	for i := range all {
		all[i] = k.override(all[i])
		all[i].Check(func(_ any, format string, args ...any) { errs = append(errs, fmt.Errorf(format, args...)) })
	}
	if len(errs) > 0 {
		return nil, wrongCall{errors.Join(errs...)}
	}
	return all, nil
}

func (k *clusterFlags) sources(file *config.File) ([]offsets.Config, error) {
	clusters, err := k.clusters(file)
	sources := make([]offsets.Config, len(clusters))
	for i := 0; i < len(clusters) && err == nil; i++ {
		sources[i], err = clusters[i].Open()
		sources[i].Log = k.log()
		if len(clusters) > 1 {
			sources[i].Log = k.log().With("cluster", clusters[i].Name)
		}
	}
	return sources, err
}
