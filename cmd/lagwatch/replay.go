package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"lagwatch/internal/config"
	"lagwatch/notifiers"
	"lagwatch/offsets"
)

type replayFlags struct {
	rules       ruleFlags
	externalURL config.BaseURL
	compare     []string
	summary     bool
	output      *choice
}

func replayCommand() *cobra.Command {
	var flags replayFlags
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Print what a recording would have sent",
		Long: "Run a recording through the rules, and print the messages that would have been sent. Nothing is dialled.\n" +
			"With a config, it also sums up who would have been paged. As JSON, each line is one webhook body. FILE can be - for stdin.",
		Example: "  lagwatch replay monday.jsonl.gz --rules payments.yaml\n" +
			"  lagwatch replay monday.jsonl.gz --config lagwatch.yaml --compare old-rules.d",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one recording, as in: lagwatch replay monday.jsonl.gz")
			}
			return nil
		},
		RunE: flags.run,
	}
	flags.rules.register(cmd)
	externalURLFlag(cmd, &flags.externalURL)
	flags.output = outputFlag(cmd)
	cmd.Flags().StringArrayVar(&flags.compare, "compare", nil, "print only the pages that are added and removed, against the old rules at this `PATH`; repeatable")
	cmd.Flags().BoolVar(&flags.summary, "summary", false, "print only who would have been paged, how often and for how long")
	return cmd
}

func (f *replayFlags) run(cmd *cobra.Command, args []string) error {
	s, err := f.rules.load(cmd)
	if err != nil {
		return err
	}
	p, out, asJSON := &player{}, cmd.OutOrStdout(), f.output.value == "json"
	done, err := p.openFile(cmd, args[0])
	if err != nil {
		return err
	}
	defer done()

	var now, before shadow
	switch {
	case f.summary || len(f.compare) > 0:
	case asJSON:
		now.printer = bodyPrinter{json.NewEncoder(out)}
	default:
		now.printer = notifiers.NewTerminal(out, wantsColour(out))
		if len(s.Receivers) > 0 {
			now.out = out
		}
	}
	p.add(cmd.Context(), s.offline(p.Header(), f.externalURL), &now)
	if oldFlags := f.rules; len(f.compare) > 0 {
		oldFlags.paths = f.compare
		old, err := oldFlags.load(cmd)
		if err != nil {
			return err
		}
		p.add(cmd.Context(), old.offline(p.Header(), ""), &before)
	}
	if err := p.play(cmd.Context()); errors.Is(err, offsets.ErrCutOff) {
		fmt.Fprintf(cmd.ErrOrStderr(), "lagwatch: warning: %v; all that came before it was replayed\n", err)
	} else if err != nil {
		return err
	}
	if !asJSON {
		defer fmt.Fprintln(cmd.ErrOrStderr(), p.summary())
	}

	now.tally.End(p.last)
	before.tally.End(p.last)
	switch {
	case len(f.compare) > 0:
		return printDifference(out, now.tally.Compare(&before.tally), asJSON)
	case f.summary || (f.rules.path != "" && !asJSON):
		return printTally(out, &now.tally, asJSON)
	}
	return nil
}

type bodyPrinter struct{ *json.Encoder }

func (p bodyPrinter) Notify(_ context.Context, m notifiers.Message) error { return p.Encode(m) }
