// Lagwatch pages when a Kafka consumer is really falling behind, and says why and where.
package main

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime"
	"strings"
	"syscall"

	"github.com/KimMachineGun/automemlimit/memlimit"
	"github.com/spf13/cobra"

	"lagwatch/internal/app/option"
	"lagwatch/internal/text/human"
)

func main() {
	runtime.MemProfileRate = 0 // a heap profile costs a megabyte, so only --pprof keeps one
	_, _ = memlimit.Set()      // this keeps the heap under a container's limit, and fails where there are no cgroups
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // so that a second signal ends the process at once
	os.Exit(execute(ctx, os.Args[1:], os.Stdout, os.Stderr))
}

// errReported is a failure that the command has already described in its output.
var errReported = errors.New("failed")

func rootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "lagwatch",
		Short: "Page when a Kafka consumer is really falling behind, and say why and where",
		Long: "lagwatch pages when a Kafka consumer is really falling behind, and says why and where.\n\n" +
			`Start with "lagwatch demo". ` +
			"Each flag can also be set in the environment: --slack-webhook as LAGWATCH_SLACK_WEBHOOK.",
		Version:           versionLine(),
		SilenceErrors:     true,
		SilenceUsage:      true,
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error { return applyEnvironment(cmd.Flags()) },
	}
	root.SetVersionTemplate("{{.Version}}\n")
	root.AddCommand(
		runCommand(), statusCommand(), explainCommand(), peekCommand(), skipCommand(), silenceCommand(), incidentsCommand(),
		reportCommand(), normalCommand(), teamsCommand(), planCommand(), dashboardCommand(), doctorCommand(), auditCommand(), checkCommand(),
		testCommand(), recordCommand(), replayCommand(), demoCommand(), signalsCommand(), schemaCommand(), versionCommand(),
	)
	return root
}

// execute runs a command. It returns 0 if that worked, 1 if it failed, and 2 if its flags or arguments were wrong.
func execute(ctx context.Context, args []string, stdout, stderr io.Writer) (exitCode int) {
	root := rootCommand()
	root.SetArgs(args)
	root.SetOut(stdout)
	root.SetErr(stderr)
	started := false
	beforeAnyRun(root, func() { started = true })

	cmd, err := root.ExecuteContextC(ctx)
	interrupted := ctx.Err() != nil && errors.Is(err, context.Canceled)
	switch {
	case err == nil || interrupted:
		return 0
	case errors.Is(err, errReported):
		return 1
	}

	printError(stderr, err)
	// An error from before the command started is cobra's, about flags or arguments.
	if started && !errors.As(err, &option.Error{}) {
		return 1
	}
	fmt.Fprintf(stderr, "Run \"%s --help\" for usage.\n", cmd.CommandPath())
	return 2
}

// beforeAnyRun makes every command below parent call hook, once its flags and arguments have been accepted.
func beforeAnyRun(parent *cobra.Command, hook func()) {
	for _, cmd := range parent.Commands() {
		cmd.PreRun = func(*cobra.Command, []string) { hook() }
		beforeAnyRun(cmd, hook)
	}
}

func printError(stderr io.Writer, err error) {
	text := human.WithoutURLs(err.Error())
	for line := range strings.Lines(text) {
		line = strings.TrimSpace(line)
		if line != "" {
			fmt.Fprintln(stderr, "lagwatch:", human.Printable(line))
		}
	}
}
