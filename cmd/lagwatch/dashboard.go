package main

import (
	"github.com/spf13/cobra"

	"lagwatch/internal/app/client"
)

func dashboardCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "dashboard",
		Short: "Print a link that signs a browser in to the dashboard",
		Long: "Print a link that opens the dashboard with the API token that lagwatch has made for itself.\n" +
			"Run it as lagwatch's user, on its machine. The browser can then silence and acknowledge.",
		Args: cobra.NoArgs,
	}
	server := &client.Client{}
	addClientFlag(cmd, server)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		link, err := server.SignInLink(cmd.Context())
		if err != nil {
			return err
		}
		return printText(cmd.OutOrStdout(), link+"\n")
	}
	return cmd
}
