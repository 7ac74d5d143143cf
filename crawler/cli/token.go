package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"crawler/crawler/internal/host/folder"
)

func tokenCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use: "token", Short: "Print the group's secret, for nodes and commands on other machines",
		Example: "  crawler token\n  CRAWLER_TOKEN=... crawler start --join host      # on the other machine",
	}
	t := newTarget(cmd)
	cmd.RunE = func(*cobra.Command, []string) error {
		folders, err := t.folders()
		if err != nil {
			return err
		}
		token, err := t.token(append(t.running(), folders...))
		switch {
		case errors.Is(err, folder.ErrNoToken):
			return errors.New("there is no token on this machine yet: the first `crawler start` makes one")
		case err != nil:
			return err
		case t.asJSON:
			return printJSON(map[string]string{"token": token})
		}
		_, err = fmt.Println(token)
		return err
	}
	return cmd
}
