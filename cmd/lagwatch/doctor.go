package main

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/internal/app"
	"lagwatch/internal/config"
	"lagwatch/internal/replica"
	"lagwatch/internal/text/human"
	"lagwatch/offsets"
)

type doctorFlags struct {
	clusters   app.ClusterOptions
	configFile string
	replicas   config.ReplicaGroup
	output     outputFormat
}

// An examination is what the doctor found in one cluster.
type examination struct {
	Cluster  string            `json:"cluster"`
	Findings []offsets.Finding `json:"findings"`
}

func doctorCommand() *cobra.Command {
	var f doctorFlags
	cmd := &cobra.Command{
		Use:   "doctor (--brokers HOST:PORT | --command-config FILE | --config FILE)",
		Short: "Check that lagwatch can read a cluster, and say how to mend what it cannot",
		Long: "Check, in order: name resolution, the connection, TLS, SASL, advertised listeners, ACLs, " +
			"partitions' leaders, the offsets topic and clock skew. With a replica group, also check the grants that replicas need. " +
			"For each Slack bot in the config, check its tokens, its scopes and its channel. No message is sent.",
		Args: cobra.NoArgs,
		RunE: f.run,
	}
	addClusterFlags(cmd, &f.clusters)
	addConfigFlag(cmd, &f.configFile)
	textVar(cmd, &f.replicas, "replica-group", "also check the grants that the replicas with this `ID` need")
	f.output = outputFlag(cmd)
	logLevelFlag(cmd) // every command that reads a cluster accepts it, though the doctor logs nothing
	return cmd
}

func (f *doctorFlags) run(cmd *cobra.Command, _ []string) error {
	file, err := app.ReadConfig(f.configFile)
	if err != nil {
		return err
	}
	clusters, err := f.clusters.Resolve(file)
	if err != nil {
		return err
	}

	for _, warning := range file.FilterWarnings() {
		cmd.PrintErrln("lagwatch: warning:", warning)
	}

	var all []examination
	for _, c := range clusters {
		source, err := c.Open()
		if err != nil {
			return err
		}
		group := cmp.Or(f.replicas, file.Replica.Group)
		if group != "" {
			source.Lease = func(int32) error { return nil } // so that it is examined as a replica would read it
		}
		x := examination{
			Cluster:  cmp.Or(c.Name, source.Brokers[0]),
			Findings: offsets.Examine(cmd.Context(), source, c.Principal()),
		}
		if group != "" && !x.failed() {
			x.Findings = append(x.Findings, replica.Examine(cmd.Context(), source, string(group), c.Principal()))
		}
		all = append(all, x)
		if !f.output.isJSON() { // text is printed as it comes, since a cluster can take long
			fmt.Fprintln(cmd.OutOrStdout(), x)
		}
	}

	failed := slices.ContainsFunc(all, examination.failed)
	bots := app.ExamineSlackBots(cmd.Context(), file)
	for _, bot := range bots {
		failed = failed || anyFailed(bot.Findings)
		if !f.output.isJSON() {
			fmt.Fprintln(cmd.OutOrStdout(), formatFindings("receiver "+bot.Receiver, bot.Findings))
		}
	}
	if f.output.isJSON() {
		if err := printJSON(cmd.OutOrStdout(), map[string]any{"clusters": all, "receivers": bots}); err != nil {
			return err
		}
	}
	if failed {
		return errReported
	}
	if !f.output.isJSON() {
		cmd.PrintErrln(`lagwatch can read Kafka. Before you let it page, "lagwatch audit" says what it makes of each group.`)
	}
	return nil
}

func (x examination) failed() bool { return anyFailed(x.Findings) }

func (x examination) String() string { return formatFindings(x.Cluster, x.Findings) }

func anyFailed(findings []offsets.Finding) bool {
	return slices.ContainsFunc(findings, func(f offsets.Finding) bool { return f.Verdict == offsets.Failed })
}

func formatFindings(heading string, findings []offsets.Finding) string {
	lines := []string{human.Printable(heading)}
	for _, f := range findings {
		lead := fmt.Sprintf("  %-8s %-21s", f.Verdict, f.Check)
		for line := range strings.SplitSeq(f.Detail, "\n") {
			lines = append(lines, lead+human.Printable(line))
			lead = "           "
		}
	}
	return strings.Join(lines, "\n")
}
