package main

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"lagwatch/internal/human"
	"lagwatch/internal/web"
)

const watchEvery = 2 * time.Second

type statusFlags struct {
	clusters       clusterFlags
	rules          ruleFlags
	client         client
	unowned, watch bool
	timeout        time.Duration
	output         *choice
}

func statusCommand() *cobra.Command {
	var flags statusFlags
	cmd := &cobra.Command{
		Use:   "status (--brokers HOST:PORT | --config FILE | --server URL) [GROUP]",
		Short: "Show the groups, or one group's partitions, worst first",
		Long: "Show the groups, or one group's partitions, worst first.\n\n" +
			"With --brokers it looks at the cluster for two polls, so lag is exact but ages are only lower bounds.\n" +
			"With --server it asks a running lagwatch, which has the history for ages, causes and alerts.",
		Example: "  lagwatch status --brokers kafka-1:9092 --watch\n  lagwatch status --server http://127.0.0.1:9740 order-processor",
		Args:    cobra.MaximumNArgs(1),
		RunE:    flags.run,
	}
	flags.clusters.register(cmd)
	flags.rules.register(cmd)
	flags.client.register(cmd, "")
	flags.output = outputFlag(cmd)
	cmd.Flags().BoolVar(&flags.unowned, "unowned", false, "list only the groups that no route picks out by name or label")
	cmd.Flags().BoolVar(&flags.watch, "watch", false, "show it again every two seconds, until Ctrl-C")
	cmd.Flags().DurationVar(&flags.timeout, "timeout", 2*time.Minute, "give up after this long")
	return cmd
}

// A view gives a *web.GroupBody if args names a group, and otherwise a *web.GroupsBody.
type view func(ctx context.Context, args []string) (any, error)

func (f *statusFlags) run(cmd *cobra.Command, args []string) error {
	useServer, useBrokers := f.client.server != "", len(f.clusters.given.Brokers) > 0 || f.rules.path != ""
	if useServer && useBrokers { // a flag beats the environment
		useServer, useBrokers = cmd.Flags().Changed("server"), cmd.Flags().Changed("brokers") || cmd.Flags().Changed("config")
	}
	if useServer == useBrokers {
		return wrongCallf("give either --brokers HOST:PORT or --config FILE, or else --server URL of a running lagwatch")
	}
	if f.timeout <= 0 {
		return wrongCallf("--timeout must be more than 0")
	}
	ctx, stop := context.WithCancel(cmd.Context())
	defer stop()
	var err error
	ask := view(f.askServer)
	if useBrokers {
		ask, err = f.lookAtBrokers(ctx, cmd)
	}
	for first := true; err == nil; first = false {
		asking, cancel := context.WithTimeout(ctx, f.timeout)
		body, failed := ask(asking, args)
		cancel()
		if failed != nil && (first || ctx.Err() != nil) {
			err = failed
		} else if err = f.show(cmd.OutOrStdout(), body, failed); !f.watch {
			return err
		}
		if err == nil {
			select {
			case <-ctx.Done():
				err = ctx.Err()
			case <-time.After(watchEvery):
			}
		}
	}
	if cmd.Context().Err() != nil && !f.watch {
		return errors.New("interrupted")
	}
	return cmp.Or(cmd.Context().Err(), err)
}

// A frame gathers output, so that it can replace the last in one go, and is coloured as its terminal would be.
type frame struct {
	bytes.Buffer
	fd uintptr
}

func (f *frame) Fd() uintptr { return f.fd }

func (f *statusFlags) show(out io.Writer, body any, failed error) error {
	screen, redraws := out.(interface{ Fd() uintptr })
	redraws = redraws && f.watch && f.output.value == "text" && isTerminal(out)
	if !redraws {
		return f.print(out, body, failed)
	}
	next := &frame{fd: screen.Fd()}
	fmt.Fprintf(next, "%s; Ctrl-C ends it\n\n", time.Now().Format(time.TimeOnly))
	_ = f.print(next, body, failed) // a buffer cannot fail
	lines := slices.Collect(strings.Lines(next.String()))
	if _, height, err := term.GetSize(int(screen.Fd())); err == nil && height > 3 && len(lines) >= height {
		lines = append(lines[:height-2], fmt.Sprintf("and %d more\n", len(lines)-height+2))
	}
	_, err := io.WriteString(out, "\x1b[H\x1b[2J"+strings.Join(lines, ""))
	return err
}

func (f *statusFlags) print(out io.Writer, body any, failed error) error {
	group, isGroup := body.(*web.GroupBody)
	switch {
	case failed != nil && f.output.value == "json":
		return json.NewEncoder(out).Encode(web.ErrorBody{Error: failed.Error()})
	case failed != nil:
		_, err := fmt.Fprintln(out, human.Printable(failed.Error()))
		return err
	case f.output.value == "json":
		return json.NewEncoder(out).Encode(body)
	case isGroup:
		return printGroup(out, group.Group)
	default:
		groups := body.(*web.GroupsBody)
		for _, why := range groups.Missing {
			fmt.Fprintln(out, "Some groups are missing:", human.Printable(why))
		}
		return printGroups(out, groups.Groups)
	}
}

func (f *statusFlags) askServer(ctx context.Context, args []string) (any, error) {
	var body any = &web.GroupsBody{}
	route, query := "groups", inCluster(f.clusters.given.Name)
	if len(args) > 0 {
		body, route = &web.GroupBody{}, "groups/"+pathName(args[0])
	} else if f.unowned {
		query.Set("unowned", "true")
	}
	return body, f.client.call(ctx, http.MethodGet, route, query, nil, body)
}
