package main

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/human"
	"lagwatch/internal/pipeline"
	"lagwatch/notifiers"
	"lagwatch/offsets"
	"lagwatch/rules"
)

func replayCommand() *cobra.Command {
	var ruleFlags ruleFlags
	cmd := &cobra.Command{
		Use:   "replay FILE",
		Short: "Print what a recording would have sent",
		Long: "Run a recording through the rules, and print the messages that would have been sent. Nothing is dialled.\n" +
			"As JSON, each line is one webhook body. FILE can be - for stdin.",
		Example: "  lagwatch replay monday.jsonl.gz --rules payments.yaml",
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) != 1 {
				return errors.New("name one recording, as in: lagwatch replay monday.jsonl.gz")
			}
			return nil
		},
	}
	ruleFlags.register(cmd)
	externalURL := externalURLFlag(cmd)
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ruleSet, err := ruleFlags.load(cmd)
		if err != nil {
			return err
		}
		name, in := "stdin", cmd.InOrStdin()
		if args[0] != "-" {
			file, err := os.Open(args[0])
			if err != nil {
				return fmt.Errorf(`%w; give a recording, as "lagwatch record" writes`, err)
			}
			defer file.Close()
			name, in = args[0], file
		}
		p := player{rules: ruleSet, externalURL: string(*externalURL), notifier: notifiers.NewTerminal(cmd.OutOrStdout(), wantsColour(cmd.OutOrStdout()))}
		if output.value == "json" {
			p.notifier = bodyPrinter{json.NewEncoder(cmd.OutOrStdout())}
		}
		summary, err := p.play(cmd.Context(), name, in)
		if errors.Is(err, offsets.ErrCutOff) {
			fmt.Fprintf(cmd.ErrOrStderr(), "lagwatch: %v; all that came before it was replayed\n", err)
		} else if err != nil {
			return err
		}
		if output.value == "text" {
			fmt.Fprintln(cmd.ErrOrStderr(), summary)
		}
		return nil
	}
	return cmd
}

type bodyPrinter struct{ *json.Encoder }

func (p bodyPrinter) Notify(_ context.Context, m notifiers.Message) error { return p.Encode(m) }

// A player runs a recording through the loop, from empty state.
type player struct {
	rules       []*rules.Rule
	notifier    notifiers.Notifier
	externalURL string
	speed       float64 // times real time; 0 is as fast as it goes
}

func (p player) play(ctx context.Context, name string, in io.Reader) (summary string, err error) {
	reader, err := offsets.NewReader(name, in)
	if err != nil {
		return "", err
	}
	var printErr error
	messages := 0.0
	loop := pipeline.New(engineConfig(reader.Header(), p.rules, p.externalURL), []string{webhookReceiver}, func(m notifiers.Message) {
		messages++
		printErr = cmp.Or(printErr, p.notifier.Notify(ctx, m))
	})

	var first, last time.Time
	for began := time.Now(); err == nil; {
		var step offsets.Step
		if step, err = reader.Next(); err != nil {
			break
		}
		first, last = cmp.Or(first, step.At), step.At
		if p.speed > 0 {
			select {
			case <-time.After(time.Duration(float64(last.Sub(first))/p.speed) - time.Since(began)):
			case <-ctx.Done():
			}
		}
		loop.Step(step)
		if err = printErr; ctx.Err() != nil {
			err = errInterrupted
		}
	}
	if errors.Is(err, io.EOF) {
		err = nil
	}

	stats := loop.Engine().Stats()
	summary = fmt.Sprintf("%s of %s and %s: %s.", human.Seconds(last.Sub(first).Seconds()),
		human.Count(float64(stats.Groups), "group"), human.Count(float64(stats.Commits), "commit"), human.Count(messages, "message"))
	if !loop.Engine().Ready() {
		summary += ` The recording has no "ready" event, so groups whose shard never went live were not judged.`
	}
	return summary, err
}

var errInterrupted = errors.New("interrupted before the end of the recording")
