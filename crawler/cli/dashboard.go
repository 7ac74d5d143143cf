package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"crawler/crawler/internal/server/dashboard"
)

func dashboardCommand() *cobra.Command {
	var onlyKey bool
	cmd := &cobra.Command{
		Use: "dashboard", Short: "Print the link to the dashboard of a node on this machine",
		Example: "  crawler dashboard\n  curl -H \"Authorization: Bearer $(crawler dashboard --key)\" http://127.0.0.1:7448/api/status",
	}
	t := newTarget(cmd)
	cmd.Flags().BoolVar(&onlyKey, "key", false, "print only the key, for the API and /metrics")
	cmd.RunE = func(*cobra.Command, []string) error {
		if t.node != "" {
			return usage("the link is kept in the node's folder: run this on its machine, with --data")
		}
		for _, f := range t.running() {
			note, err := f.Note()
			base, key := dashboard.Split(note.Dashboard)
			switch {
			case err != nil:
			case key == "" || !f.Serving():
				continue
			case t.asJSON:
				err = printJSON(map[string]string{"link": note.Dashboard, "url": base, "key": key})
			case onlyKey:
				_, err = fmt.Println(key)
			default:
				_, err = fmt.Println(note.Dashboard)
			}
			return err
		}
		return errors.New("no node with a dashboard is running here: start one with `crawler start`, or name its folder with --data")
	}
	return cmd
}
