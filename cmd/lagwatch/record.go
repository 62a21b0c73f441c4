package main

import (
	"github.com/spf13/cobra"

	"lagwatch/internal/app"
)

func recordCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "record --brokers HOST:PORT --out FILE",
		Short: "Write what a cluster does to a recording",
		Long: `Write a cluster's commits, members and watermarks to a recording, for "lagwatch replay". ` +
			"It holds no record's key or value.",
		Example: "  lagwatch record --brokers kafka-1:9092 --out monday.jsonl.gz --for 10m",
		Args:    cobra.NoArgs,
	}
	var o app.RecordOptions
	addClusterFlags(cmd, &o.Clusters)
	addConfigFlag(cmd, &o.ConfigFile)
	cmd.Flags().StringVar(&o.Out, "out", "", "the new `FILE` to write, gzipped if it ends in .gz; - is stdout")
	cmd.Flags().DurationVar(&o.Since, "since", 0, "start this far in the past, from the commit log and producers' timestamps")
	cmd.Flags().DurationVar(&o.For, "for", 0, "stop after this long (default when interrupted)")
	level := logLevelFlag(cmd)

	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		o.Stdout = cmd.OutOrStdout()
		o.Log = level.logger(cmd)
		return app.Record(cmd.Context(), o)
	}
	return cmd
}
