package main

import (
	"cmp"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/user"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"lagwatch/internal/web"
	"lagwatch/internal/yamldoc"
	"lagwatch/notifiers"
)

func silenceCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "silence", Short: "Add, list and expire the silences of a running lagwatch", Args: cobra.NoArgs,
		RunE: func(*cobra.Command, []string) error { return wrongCallf("say add, list or expire") },
	}
	cmd.AddCommand(silenceAddCommand(), silenceListCommand(), silenceExpireCommand())
	return cmd
}

func silenceClient(cmd *cobra.Command) *client {
	c := &client{}
	c.register(cmd, " (default "+defaultServer+")")
	c.token.register(cmd, "api-token", "the server's `TOKEN`, if it has one")
	return c
}

func silenceAddCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "add MATCHER... (--for TIME | --until-caught-up) --reason TEXT",
		Short: "Hold back the alerts that all the matchers fit, and print the silence's id",
		Example: "  lagwatch silence add group=billing --for 2h --reason 'database upgrade'\n" +
			"  lagwatch silence add 'group=~search-.*' --until-caught-up --reason 'reindexing'",
		Args: cobra.MinimumNArgs(1),
	}
	var req web.SilenceRequest
	c, output := silenceClient(cmd), outputFlag(cmd)
	cmd.Flags().StringVar(&req.For, "for", "", "how long it lasts, as a `TIME` such as 2h; with --until-caught-up, at most (default 24h there)")
	cmd.Flags().BoolVar(&req.UntilCaughtUp, "until-caught-up", false, "end it once the alerts that it has held back have resolved")
	cmd.Flags().StringVar(&req.Reason, "reason", "", "why, as `TEXT` for whoever finds it later")
	cmd.Flags().StringVar(&req.Author, "author", "", "whose it is, as a `NAME` (default the user's)")
	textVar(cmd, &req.StartsAt, "starts", "when it starts, as a `TIME` such as 2026-01-31T03:00:00Z (default now)")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		req.Matchers = make([]notifiers.Matcher, len(args))
		for i, arg := range args {
			if err := req.Matchers[i].UnmarshalText([]byte(arg)); err != nil {
				return wrongCall{err}
			}
		}
		if current, err := user.Current(); err == nil {
			req.Author = cmp.Or(req.Author, current.Username)
		}
		req.Author = cmp.Or(req.Author, os.Getenv("USER"))
		if req.Reason == "" || (req.For == "" && !req.UntilCaughtUp) {
			return wrongCallf("say why and for how long, as in: --for 2h --reason 'database upgrade'")
		} else if err := new(yamldoc.Duration).UnmarshalText([]byte(cmp.Or(req.For, "0"))); err != nil {
			return wrongCallf("--for: %w", err)
		}
		var body web.SilenceBody
		if err := c.call(cmd.Context(), http.MethodPost, "silences", nil, req, &body); err != nil {
			return err
		} else if output.value == "json" {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(body)
		}
		_, err := fmt.Fprintln(cmd.OutOrStdout(), body.Silence.ID)
		return err
	}
	return cmd
}

func silenceListCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "list", Short: "List the silences that have not ended", Args: cobra.NoArgs}
	c, output := silenceClient(cmd), outputFlag(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		var body web.SilencesBody
		if err := c.call(cmd.Context(), http.MethodGet, "silences", nil, nil, &body); err != nil {
			return err
		} else if output.value == "json" {
			return json.NewEncoder(cmd.OutOrStdout()).Encode(body)
		}
		return printSilences(cmd.OutOrStdout(), body.Silences)
	}
	return cmd
}

func printSilences(out io.Writer, silences []notifiers.Silence) error {
	if len(silences) == 0 {
		_, err := fmt.Fprintln(out, "There are no silences.")
		return err
	}
	rows := [][]string{{"ID", "MATCHERS", "STARTS", "ENDS", "AUTHOR", "REASON"}}
	for _, s := range silences {
		ends := s.EndsAt.Format(time.RFC3339)
		if s.UntilCaughtUp {
			ends = "when caught up, or " + ends
		}
		rows = append(rows, []string{s.ID, strings.Trim(fmt.Sprint(s.Matchers), "[]"), s.StartsAt.Format(time.RFC3339), ends, s.Author, s.Reason})
	}
	return printTable(out, rows)
}

func silenceExpireCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "expire ID...", Short: "End silences now", Args: cobra.MinimumNArgs(1)}
	c := silenceClient(cmd)
	cmd.RunE = func(cmd *cobra.Command, ids []string) (err error) {
		for i := 0; i < len(ids) && err == nil; i++ {
			err = c.call(cmd.Context(), http.MethodDelete, "silences/"+pathName(ids[i]), nil, nil, &web.SilencesBody{})
		}
		return err
	}
	return cmd
}
