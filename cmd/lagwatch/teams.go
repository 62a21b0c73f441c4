package main

import (
	"cmp"
	"fmt"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"lagwatch/internal/api/query"
)

func teamsCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "teams",
		Short: "List the teams of a running lagwatch, and the groups that none owns or several claim",
		Args:  cobra.NoArgs,
	}
	f := addAskFlags(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error { return ask(cmd, f, query.ListTeams, asText(showTeams)) }
	return cmd
}

func showTeams(all query.Teams) string {
	table := [][]string{{"TEAM", "FILE", "GROUPS", "RECEIVERS"}}
	var problems strings.Builder
	for _, t := range all.Teams {
		table = append(table, []string{t.Name, showTeamFile(t), strconv.Itoa(t.Groups), cmp.Or(strings.Join(t.Receivers, ", "), emptyCell)})
		for _, p := range t.Problems {
			problems.WriteString(showProblem(p))
		}
	}
	text := showSection("Teams", table, "There are none. The config's key teams names their folder.")
	if problems.Len() > 0 {
		text += "\n" + problems.String()
	}
	text += showStrays("Groups that several teams claim", all.Contested)
	text += showStrays("Groups that no team claims", all.Unowned)
	return strings.TrimPrefix(text, "\n")
}

func showTeamFile(t query.Team) string {
	switch {
	case t.OK:
		return "ok"
	case t.InForce:
		return "broken; what last worked is in force"
	default:
		return "broken"
	}
}

func showStrays(title string, strays query.Strays) string {
	table := [][]string{{"CLUSTER", "GROUP", "CLAIMED BY"}}
	for _, g := range strays.Groups {
		table = append(table, []string{g.Cluster, g.Group, showClaims(g)})
	}
	text := showSection(title, table, "There are none.")
	if more := strays.Count - len(strays.Groups); more > 0 {
		text += fmt.Sprintf("  There are %d more. \"lagwatch status --unowned\" lists them.\n", more)
	}
	return text
}

func showClaims(g query.Stray) string {
	claims := cmp.Or(strings.Join(g.ClaimedBy, ", "), emptyCell)
	if g.Owner != "" {
		claims += "; " + g.Owner + " has it"
	}
	return claims
}
