package main

import (
	"bytes"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"lagwatch/internal/demo"
	"lagwatch/notifiers"
)

func demoCommand() *cobra.Command {
	var ruleFlags ruleFlags
	var speed float64
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "See lagwatch at work, with no set-up",
		Long:  "Play a recording of a real cluster through the rules, and print the alerts. Nothing is dialled.",
		Args:  cobra.NoArgs,
	}
	ruleFlags.register(cmd)
	cmd.Flags().Float64Var(&speed, "speed", 120, "how many times faster than real time to play; 0 does not wait at all")
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		if valid := speed == 0 || speed >= 1; !valid {
			return wrongCallf("--speed must be 1 or more, or 0 for no waiting")
		}
		s, err := ruleFlags.load(cmd)
		if err != nil {
			return err
		}
		out := cmd.OutOrStdout()
		fmt.Fprintf(out, "%s\n\n", demo.Story)
		p := &player{speed: speed}
		if err := p.open("demo", bytes.NewReader(demo.Recording)); err != nil {
			return err
		}
		p.add(cmd.Context(), s.offline(p.Header(), ""), notifiers.NewTerminal(out, wantsColour(out)))
		err = p.play(cmd.Context())
		if errors.Is(err, errInterrupted) {
			return nil
		} else if err != nil {
			return err
		}
		fmt.Fprintf(out, "%s\nTo watch your own cluster: lagwatch run --brokers HOST:PORT\n", p.summary())
		return nil
	}
	return cmd
}
