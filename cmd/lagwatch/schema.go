package main

import (
	"github.com/spf13/cobra"

	"lagwatch/docs"
)

func schemaCommand() *cobra.Command {
	return &cobra.Command{
		Use:       "schema (config | rules | team | tests)",
		Short:     "Print a file's JSON Schema, for an editor",
		Example:   "  lagwatch schema rules > rules.schema.json",
		ValidArgs: []string{"config", "rules", "team", "tests"},
		Args:      cobra.MatchAll(cobra.ExactArgs(1), cobra.OnlyValidArgs),
		RunE: func(cmd *cobra.Command, args []string) error {
			schema, err := docs.Schemas.ReadFile("schemas/" + args[0] + ".json")
			if err != nil {
				return err
			}
			return printText(cmd.OutOrStdout(), string(schema))
		},
	}
}
