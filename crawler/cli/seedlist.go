package cli

import (
	"context"
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
)

// namedSeeds is how many seeds of each kind `add` names.
const namedSeeds = 10

func seedsCommand() *cobra.Command {
	cmd := &cobra.Command{Use: "seeds", Short: "List and remove seeds", Example: "  crawler seeds list\n  crawler seeds remove https://example.org/blog/"}
	cmd.AddCommand(listSeedsCommand(), removeSeedsCommand())
	return cmd
}

func listSeedsCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.Seeds}
	cmd := reading(&cobra.Command{
		Use: "list", Short: "List the seeds, and what became of each", Example: "  crawler seeds list\n  crawler seeds list --csv > seeds.csv",
	}, func(ctx context.Context, t *target, _ []string) error {
		_, err := printRows(ctx, t, request, 0, func(out io.Writer, s *api.URLState) {
			fmt.Fprintf(out, "%-7s  %s  (%s)\n", s.State, s.URL, oneLine(s.Reason))
		})
		return err
	})
	urlFilterFlags(cmd, &request.Filter)
	return withCSV(cmd)
}

func removeSeedsCommand() *cobra.Command {
	return changing(&cobra.Command{
		Use: "remove URL...", Short: "Remove seeds, with their part of the scope", Args: cobra.MinimumNArgs(1),
		Long:    "Remove seeds. What only they put in the scope is no longer fetched or recrawled. The pages that are stored stay, until `crawler pages delete`.",
		Example: "  crawler seeds remove https://example.org/blog/",
	}, func(ctx context.Context, t *target, c api.Controls, args []string) error {
		result, err := c.Unseed(ctx, api.UnseedRequest{URLs: args})
		return t.confirm(err, result, "removed %s; the stored pages stay, until `crawler pages delete`", count(int64(len(result.Removed)), "seed"))
	})
}

// describeAdded names the seeds that were not added, and sums up.
func describeAdded(s *api.SeedSummary) (text string) {
	for _, u := range s.KnownURLs[:min(len(s.KnownURLs), namedSeeds)] {
		text += fmt.Sprintf("%s is a seed already\n", u)
	}
	for _, refused := range s.RefusedURLs[:min(len(s.RefusedURLs), namedSeeds)] {
		text += fmt.Sprintf("%s is refused: %s\n", refused.URL, oneLine(refused.Reason))
	}
	text += "added " + count(int64(s.Added), "seed")
	if s.Known > 0 {
		text += fmt.Sprintf("; %d known already, and fetched again only if failed or deleted", s.Known)
	}
	if s.Refused > 0 {
		text += fmt.Sprintf("; %d refused", s.Refused)
	}
	return text
}
