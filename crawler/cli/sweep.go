package cli

import (
	"cmp"
	"context"
	"errors"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
)

func recrawlCommand() *cobra.Command {
	var request api.SweepRequest
	cmd := changing(&cobra.Command{
		Use: "recrawl", Short: "Visit the pages again, with conditional requests",
		Long:    "Visit the stored pages again with conditional requests, and try again what failed. Changed pages get a new version, and their new links are followed.",
		Example: "  crawler recrawl && crawler wait\n  crawler recrawl --older-than 7d --host example.org\n  crawler recrawl --status 4xx",
	}, func(ctx context.Context, t *target, c api.Controls, _ []string) error {
		none, err := c.Recrawl(ctx, request)
		return t.confirm(err, none, "the pages are queued again%s", cmp.Or(t.nextStart("visits them"), "; `crawler wait` returns when they are visited"))
	})
	cmd.Flags().Var(durationFlag{&request.OlderThan}, "older-than", "only what was last visited longer ago than this, such as 12h or 7d")
	filterFlags(cmd, &request.Filter)
	return cmd
}

func deleteCommand() *cobra.Command {
	var request api.SweepRequest
	var all bool
	cmd := changing(&cobra.Command{
		Use: "delete", Short: "Delete pages, with all their versions, from every copy",
		Long:    "Delete the pages that `crawler pages list` shows with the same filters, with all their versions, from every copy. Links to them do not fetch them again; `crawler add` does.\nAfter --all, adding a seed has its whole site crawled again.",
		Example: "  crawler pages delete --host ads.example.org\n  crawler pages delete --type 'video/*' --status 200",
	}, func(ctx context.Context, t *target, c api.Controls, _ []string) error {
		swept, err := c.Delete(ctx, request)
		return t.confirm(err, swept, "deleted %s; the disk space comes back shortly", count(swept.Deleted, "page"))
	})
	filterFlags(cmd, &request.Filter)
	cmd.Flags().BoolVar(&all, "all", false, "delete every page")
	before(cmd, func() error {
		request.All = all
		if request.Filter.Empty() != all {
			return errors.New("give either a filter, such as --host, or --all")
		}
		return nil
	})
	return cmd
}
