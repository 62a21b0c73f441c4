package main

import (
	"encoding"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/term"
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
			line = strings.TrimSpace(line)
			if line == "" {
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
	_ = cmd.RegisterFlagCompletionFunc(name, cobra.FixedCompletions(allowed, cobra.ShellCompDirectiveNoFileComp)) // the flag is there, and new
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

func logFlag(cmd *cobra.Command) func() *slog.Logger {
	chosen := choiceFlag(cmd, "log-level", "the least that is logged", "info", "debug", "warn", "error")
	return func() *slog.Logger {
		var level slog.Level
		_ = level.UnmarshalText([]byte(chosen.value)) // each choice is a level's name
		return slog.New(slog.NewTextHandler(cmd.ErrOrStderr(), &slog.HandlerOptions{Level: level}))
	}
}

// A textFlag is set by a value's own parser.
type textFlag struct {
	into encoding.TextUnmarshaler
	text string
}

func textVar(cmd *cobra.Command, into encoding.TextUnmarshaler, name, usage string) {
	cmd.Flags().Var(&textFlag{into: into}, name, usage)
}

func (t *textFlag) String() string { return t.text }

func (t *textFlag) Type() string { return "value" }

func (t *textFlag) Set(text string) error {
	t.text = text
	return t.into.UnmarshalText([]byte(text))
}

// secretFlags are a secret and its twin.
type secretFlags struct{ value, file string }

func (s *secretFlags) register(cmd *cobra.Command, name, usage string) {
	cmd.Flags().StringVar(&s.value, name, "", usage+"; safer in the environment, or in a file")
	cmd.Flags().StringVar(&s.file, name+"-file", "", "the `FILE` that holds --"+name)
}

// override puts the flags in the place of a config's pair, if either was given.
func (s *secretFlags) override(value, file *string) {
	if *s != (secretFlags{}) {
		*value, *file = s.value, s.file
	}
}

func isTerminal(out io.Writer) bool {
	file, isFile := out.(interface{ Fd() uintptr })
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// wantsColour follows the NO_COLOR convention.
func wantsColour(out io.Writer) bool { return isTerminal(out) && os.Getenv("NO_COLOR") == "" }
