package main

import (
	"errors"
	"fmt"
	"io"
	"log/slog"
	"net"
	"os"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"

	"lagwatch/engine"
	"lagwatch/offsets"
	"lagwatch/rules"
	builtin "lagwatch/rules.d"
)

// applyEnvironment sets each flag that was not given from LAGWATCH_<FLAG>. A flag that
// can be repeated takes one value a line.
func applyEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(f *pflag.Flag) {
		name := "LAGWATCH_" + strings.ToUpper(strings.ReplaceAll(f.Name, "-", "_"))
		// LAGWATCH_VERSION is a common name in install scripts, and means something else there.
		if f.Changed || f.Name == "help" || f.Name == "version" {
			return
		}
		for line := range strings.Lines(os.Getenv(name)) {
			if line = strings.TrimSpace(line); line == "" {
				continue
			}
			if bad := f.Value.Set(line); bad != nil {
				err = errors.Join(err, fmt.Errorf("%s is not a value for --%s: %w", name, f.Name, bad))
			}
		}
	})
	return err
}

// A choice is a flag with a few possible values.
type choice struct {
	value   string
	allowed []string
}

func choiceFlag(cmd *cobra.Command, name, usage string, allowed ...string) *choice {
	c := &choice{allowed[0], allowed}
	cmd.Flags().Var(c, name, usage)
	return c
}

func (c *choice) String() string { return c.value }

func (c *choice) Type() string { return strings.Join(c.allowed, "|") }

func (c *choice) Set(value string) error {
	if !slices.Contains(c.allowed, value) {
		return errors.New("use " + strings.Join(c.allowed, " or "))
	}
	c.value = value
	return nil
}

func outputFlag(cmd *cobra.Command) *choice {
	return choiceFlag(cmd, "output", "how to print the result", "text", "json")
}

// kafkaFlags say which cluster to read.
type kafkaFlags struct {
	brokers  []string
	cluster  string
	poll     time.Duration
	logLevel *choice
}

const (
	maxBrokers     = 100
	maxClusterName = 128 // bytes
)

func (k *kafkaFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringSliceVar(&k.brokers, "brokers", nil, "`HOST:PORT` of one or more brokers, separated by commas")
	cmd.Flags().StringVar(&k.cluster, "cluster", "", "the cluster's `NAME` (default Kafka's cluster id)")
	cmd.Flags().DurationVar(&k.poll, "poll", offsets.DefaultPoll, "the time between two watermark polls")
	k.logLevel = choiceFlag(cmd, "log-level", "the least that is logged", "info", "debug", "warn", "error")
}

func (k *kafkaFlags) config(cmd *cobra.Command) (offsets.Config, error) {
	var level slog.Level
	_ = level.UnmarshalText([]byte(k.logLevel.value)) // each choice is a level's name
	config := offsets.Config{Cluster: k.cluster, Poll: k.poll, Log: slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))}
	for _, addr := range k.brokers {
		if addr = strings.TrimPrefix(strings.TrimSpace(addr), "PLAINTEXT://"); addr == "" {
			continue
		}
		if !isHostPort(addr) || strings.HasPrefix(addr, ":") {
			return config, wrongCallf("--brokers: entry %d is not HOST:PORT; write it like kafka-1:9092", len(config.Brokers)+1)
		}
		config.Brokers = append(config.Brokers, addr)
	}
	switch {
	case len(config.Brokers) == 0:
		return config, wrongCallf("say which cluster to read, as in --brokers kafka-1:9092")
	case len(config.Brokers) > maxBrokers:
		return config, wrongCallf("--brokers takes at most %d; a few are enough to find the rest", maxBrokers)
	case len(k.cluster) > maxClusterName || !utf8.ValidString(k.cluster):
		return config, wrongCallf("--cluster must be UTF-8 text of at most %d bytes", maxClusterName)
	case k.poll < 100*time.Millisecond || k.poll > time.Minute:
		return config, wrongCallf("--poll must be from 100ms to 1m")
	}
	return config, nil
}

func isHostPort(addr string) bool {
	host, port, err := net.SplitHostPort(addr)
	_, badPort := strconv.ParseUint(port, 10, 16)
	return err == nil && badPort == nil && !strings.ContainsAny(host, "/@ ")
}

// ruleFlags say what to judge by.
type ruleFlags struct {
	paths     []string
	noBuiltin bool
}

func (r *ruleFlags) register(cmd *cobra.Command) {
	cmd.Flags().StringArrayVar(&r.paths, "rules", nil, "`PATH` of a rule file or folder, added to the built-in rules; repeatable")
	cmd.Flags().BoolVar(&r.noBuiltin, "no-builtin-rules", false, "drop the built-in rules")
}

func (r *ruleFlags) load(cmd *cobra.Command) ([]*rules.Rule, error) {
	own, err := rules.Load(r.paths, engine.Catalogue())
	if err == nil && len(own) == 0 && len(r.paths) > 0 {
		cmd.PrintErrln("lagwatch: warning: --rules gave no rules; in a folder, only *.yaml and *.yml files are read")
	}
	if err != nil || r.noBuiltin {
		return own, err
	}
	shipped, err := builtin.Rules(engine.Catalogue())
	return rules.Merge(shipped, own), err
}

// wantsColour follows the NO_COLOR convention.
func wantsColour(out io.Writer) bool {
	file, isFile := out.(*os.File)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("NO_COLOR") == "" && os.Getenv("TERM") != "dumb"
}
