package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/internal/human"
	"lagwatch/offsets"
)

type examination struct {
	Cluster  string            `json:"cluster"`
	Findings []offsets.Finding `json:"findings"`
}

func doctorCommand() *cobra.Command {
	var flags clusterFlags
	var file configFlag
	cmd := &cobra.Command{
		Use:   "doctor (--brokers HOST:PORT | --config FILE)",
		Short: "Check that lagwatch can read a cluster, and say how to mend what it cannot",
		Long:  "Check, in order: name resolution, the connection, TLS, SASL, advertised listeners, ACLs, the offsets topic and clock skew.",
		Args:  cobra.NoArgs,
	}
	flags.register(cmd)
	file.register(cmd)
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) (result error) {
		loaded, err := file.read()
		if err != nil {
			return err
		}
		clusters, err := flags.clusters(loaded)
		if err != nil {
			return err
		}
		var all []examination
		for _, c := range clusters {
			source, err := c.Open()
			if err != nil {
				return err
			}
			x := examination{cmp.Or(c.Name, source.Brokers[0]), offsets.Examine(cmd.Context(), source, c.Principal())}
			all = append(all, x)
			if slices.ContainsFunc(x.Findings, func(f offsets.Finding) bool { return f.Verdict == offsets.Failed }) {
				result = errReported
			}
			if output.value == "text" {
				fmt.Fprintln(cmd.OutOrStdout(), x)
			}
		}
		if output.value == "json" {
			return cmp.Or(json.NewEncoder(cmd.OutOrStdout()).Encode(map[string]any{"clusters": all}), result)
		}
		return result
	}
	return cmd
}

func (x examination) String() string {
	lines := []string{human.Printable(x.Cluster)}
	for _, f := range x.Findings {
		lead := fmt.Sprintf("  %-8s %-21s", f.Verdict, f.Check)
		for line := range strings.SplitSeq(f.Detail, "\n") {
			lines = append(lines, lead+human.Printable(line))
			lead = "           "
		}
	}
	return strings.Join(lines, "\n")
}
