package main

import (
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"lagwatch/internal/api/web"
	"lagwatch/internal/app"
	"lagwatch/internal/app/client"
	"lagwatch/notifiers"
	"lagwatch/notifiers/terminal"
)

// hasDescriptor is a writer that may be a terminal.
type hasDescriptor interface{ Fd() uintptr }

func isTerminal(out io.Writer) bool {
	file, isFile := out.(hasDescriptor)
	return isFile && term.IsTerminal(int(file.Fd())) && os.Getenv("TERM") != "dumb"
}

// wantsColour follows the NO_COLOR convention.
func wantsColour(out io.Writer) bool { return isTerminal(out) && os.Getenv("NO_COLOR") == "" }

// alertPrinter returns a notifier that prints each message for a person to read.
func alertPrinter(out io.Writer) notifiers.Notifier {
	return terminal.New(out, wantsColour(out))
}

func printJSON(out io.Writer, value any) error {
	if raw, isRaw := value.(client.JSON); isRaw {
		_, err := out.Write(raw)
		return err
	}
	return web.WriteJSON(out, value)
}

func printText(out io.Writer, text string) error {
	_, err := io.WriteString(out, text)
	return err
}

func indent(text string) string {
	var indented strings.Builder
	for line := range strings.Lines(text) {
		indented.WriteString("  " + line)
	}
	return indented.String()
}

// loadSettings reads the config and the rules, and prints their warnings.
func loadSettings(cmd *cobra.Command, options app.RuleOptions) (app.Settings, error) {
	settings, warnings, err := options.Load()
	for _, warning := range warnings {
		cmd.PrintErrln("lagwatch: warning:", warning)
	}
	return settings, err
}
