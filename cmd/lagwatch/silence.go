package main

import (
	"cmp"
	"fmt"
	"io"
	"net/url"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/api/query"
	"lagwatch/internal/api/view"
	"lagwatch/internal/app/client"
	"lagwatch/internal/app/option"
	"lagwatch/internal/text/human"
	"lagwatch/internal/text/yamldoc"
	"lagwatch/notifiers/silence"
)

func silenceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "silence",
		Short: "Add, list and expire the silences of a running lagwatch",
		Args:  cobra.NoArgs,
		RunE:  func(*cobra.Command, []string) error { return option.Errorf("say add, list or expire") },
	}
	cmd.AddCommand(silenceAddCommand(), silenceListCommand(), silenceExpireCommand())
	return cmd
}

func silenceClient(cmd *cobra.Command) *client.Client {
	server := &client.Client{}
	addClientFlag(cmd, server)
	secretVar(cmd, &server.Token, "api-token", "the server's `TOKEN`, if it was given one")
	return server
}

func silenceAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add MATCHER... (--for TIME | --until-caught-up) --reason TEXT",
		Short: "Hold back the alerts that all the matchers fit, and print the silence's id",
		Example: "  lagwatch silence add group=billing --for 2h --reason 'database upgrade'\n" +
			"  lagwatch silence add 'group=~search-.*' --until-caught-up --reason 'reindexing'",
		Args: cobra.MinimumNArgs(1),
	}
	server := silenceClient(cmd)
	output := outputFlag(cmd)
	var request silence.Request
	f := cmd.Flags()
	f.StringVar(&request.For, "for", "",
		"how long it lasts, as a `TIME` such as 2h; with --until-caught-up, at most (default 24h there)")
	f.BoolVar(&request.UntilCaughtUp, "until-caught-up", false, "end it once the alerts that it has held back have resolved")
	f.StringVar(&request.Reason, "reason", "", "why, as `TEXT` for whoever finds it later")
	f.StringVar(&request.Author, "author", "", "whose it is, as a `NAME` (default the user's)")
	textVar(cmd, &request.StartsAt, "starts", "when it starts, as a `TIME` such as 2026-01-31T03:00:00Z (default now)")

	cmd.RunE = func(cmd *cobra.Command, matchers []string) error {
		if err := completeRequest(&request, matchers); err != nil {
			return err
		}
		added, err := server.AddSilence(cmd.Context(), request)
		if err != nil {
			return err
		}
		// The silence stands whatever becomes of this.
		reach, _ := client.Ask(cmd.Context(), *server, query.GetReach, url.Values{"matcher": matchers})
		for _, said := range reach.Says {
			if said.Tone == view.Warning {
				cmd.PrintErrln("lagwatch: warning:", human.Printable(said.Text))
			}
		}
		return output.print(cmd.OutOrStdout(), added, added.Silence.ID+"\n")
	}
	return cmd
}

// completeRequest adds the matchers and the author. It reports the mistakes that are best put in terms of flags.
func completeRequest(request *silence.Request, matchers []string) (err error) {
	request.Matchers, err = silence.ParseMatchers(matchers...)
	if err != nil {
		return option.Errorf("%w", err)
	}
	request.Author = cmp.Or(request.Author, userName())

	if request.Reason == "" || (request.For == "" && !request.UntilCaughtUp) {
		return option.Errorf("say why and for how long, as in: --for 2h --reason 'database upgrade'")
	}
	if request.For != "" {
		var length yamldoc.Duration
		if err := length.UnmarshalText([]byte(request.For)); err != nil {
			return option.Errorf("--for: %w", err)
		}
	}
	return nil
}

func userName() string {
	if current, err := user.Current(); err == nil && current.Username != "" {
		return current.Username
	}
	return os.Getenv("USER")
}

func silenceListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the silences that have not ended", Args: cobra.NoArgs}
	server := silenceClient(cmd)
	output := outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		list, err := server.Silences(cmd.Context())
		if err != nil {
			return err
		}
		if output.isJSON() {
			return printJSON(cmd.OutOrStdout(), list)
		}
		return printSilences(cmd.OutOrStdout(), list.Silences)
	}
	return cmd
}

func printSilences(out io.Writer, silences []silence.Silence) error {
	if len(silences) == 0 {
		return printText(out, "There are no silences.\n")
	}
	table := [][]string{{"ID", "MATCHERS", "STARTS", "ENDS", "AUTHOR", "REASON"}}
	for _, s := range silences {
		matchers := strings.Trim(fmt.Sprint(s.Matchers), "[]")
		ends := s.EndsAt.Format(time.RFC3339)
		if s.UntilCaughtUp {
			ends = "when caught up, or " + ends
		}
		table = append(table, []string{s.ID, matchers, s.StartsAt.Format(time.RFC3339), ends, s.Author, s.Reason})
	}
	return printTable(out, table)
}

func silenceExpireCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "expire ID...", Short: "End silences now", Args: cobra.MinimumNArgs(1)}
	server := silenceClient(cmd)
	cmd.RunE = func(cmd *cobra.Command, ids []string) error {
		for _, id := range ids {
			if err := server.ExpireSilence(cmd.Context(), id); err != nil {
				return err
			}
		}
		return nil
	}
	return cmd
}
