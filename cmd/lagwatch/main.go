// Lagwatch pages when a Kafka consumer is really falling behind, and says why and where.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"regexp"
	"strings"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"lagwatch/internal/human"
)

func main() {
	_, _ = memlimit.Set() // keeps the heap under a container's limit; it fails where there are no cgroups
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends it at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// A wrongCall is a command's own complaint about its flags or arguments.
type wrongCall struct{ error }

func wrongCallf(format string, args ...any) error { return wrongCall{fmt.Errorf(format, args...)} }

// errReported is a failure that the command's own output has told of.
var errReported = errors.New("failed")

var urlPattern = regexp.MustCompile(`(https?://)(?:[^/\s"]*@)?([^/?\s"]*)[/?][^\s"]+`)

// hideURLs leaves only the host, because a webhook's URL in the wrong place is quoted back.
func hideURLs(text string) string { return urlPattern.ReplaceAllString(text, "$1$2/…") }

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lagwatch",
		Short: "Page when a Kafka consumer is really falling behind, and say why and where",
		Long: "lagwatch pages when a Kafka consumer is really falling behind, and says why and where.\n\n" +
			"Start with \"lagwatch demo\". Each flag can also be set in the environment: --slack-webhook as LAGWATCH_SLACK_WEBHOOK.",
		Version:           versionLine(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) },
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.AddCommand(runCommand(), statusCommand(), explainCommand(), silenceCommand(), doctorCommand(), checkCommand(), testCommand(),
		recordCommand(), replayCommand(), demoCommand(), signalsCommand(), schemaCommand(), versionCommand())
	return root
}

func execute(ctx context.Context, args []string, stdout, stderr io.Writer) (exitCode int) {
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false // an error before that is cobra's, about flags or arguments
	for _, cmd := range root.Commands() {
		for _, cmd := range append(cmd.Commands(), cmd) {
			if run := cmd.RunE; run != nil {
				cmd.RunE = func(cmd *cobra.Command, args []string) error {
					started = true
					return run(cmd, args)
				}
			}
		}
	}

	cmd, err := root.ExecuteContextC(ctx)
	if err == nil || (ctx.Err() != nil && errors.Is(err, context.Canceled)) {
		return 0
	}
	if errors.Is(err, errReported) {
		return 1
	}
	for line := range strings.Lines(hideURLs(err.Error())) {
		line = strings.TrimSpace(line)
		if line != "" {
			fmt.Fprintln(stderr, "lagwatch:", human.Printable(line))
		}
	}
	if started && !errors.As(err, &wrongCall{}) {
		return 1
	}
	fmt.Fprintf(stderr, "Run \"%s --help\" for usage.\n", cmd.CommandPath())
	return 2
}
