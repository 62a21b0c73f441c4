package main

import (
	"errors"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/engine"
	"lagwatch/offsets"
	"lagwatch/rules"
)

// A baseURL is where people reach lagwatch's server. It has no trailing slash.
type baseURL string

func externalURLFlag(cmd *cobra.Command) *baseURL {
	u := new(baseURL)
	cmd.Flags().Var(u, "external-url", "the `URL` at which people reach lagwatch, for the links in alerts")
	return u
}

func (b *baseURL) String() string { return string(*b) }

func (b *baseURL) Type() string { return "URL" }

func (b *baseURL) Set(value string) error {
	u, err := url.Parse(value)
	if err != nil || (u.Scheme != "http" && u.Scheme != "https") || u.Host == "" || u.User != nil || strings.ContainsAny(value, "?#") {
		return errors.New("write it like https://lagwatch.example.com, with no password or query")
	}
	*b = baseURL(strings.TrimRight(u.String(), "/"))
	return nil
}

// ownURL is the best guess at the server's address, where none was given.
func ownURL(listening net.Addr) string {
	addr := listening.(*net.TCPAddr)
	host := addr.IP.String()
	if name, err := os.Hostname(); err == nil && addr.IP.IsUnspecified() {
		host = name
	}
	return "http://" + net.JoinHostPort(host, strconv.Itoa(addr.Port))
}

func engineConfig(header offsets.Header, ruleSet []*rules.Rule, externalURL string) engine.Config {
	config := engine.Config{Cluster: header.Cluster, Poll: header.Poll, Rules: ruleSet}
	if externalURL != "" {
		config.Runbook = externalURL + "/runbook"
	}
	return config
}
