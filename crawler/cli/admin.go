package cli

import (
	"cmp"
	"context"
	"io"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/crawl/visit"
)

// confirm reports a command's success: in words, or with --json as an object.
func (t *target) confirm(err error, result any, format string, args ...any) error {
	if err != nil {
		return err
	}
	if t.asJSON {
		return printJSON(result)
	}
	say(format, args...)
	return nil
}

func addCommand() *cobra.Command {
	var files []string
	var own config.Settings
	cmd := changing(&cobra.Command{
		Use: "add [URL...]", Short: "Add seeds", Args: cobra.ArbitraryArgs,
		Example: "  crawler add https://example.org/blog/\n  crawler add --seeds sites.csv\n  crawler add https://intranet.example.org/ --basic-auth ann:secret",
		PreRunE: func(cmd *cobra.Command, args []string) error {
			if len(args)+len(files) == 0 {
				return usage("give URLs to add, or a file of them with --seeds")
			}
			loaded, err := config.Load(cmd.Flags(), nil)
			if err == nil {
				own, err = own.With(loaded.Changes)
			}
			if err != nil {
				return usageError{err}
			}
			return nil
		},
	}, func(ctx context.Context, t *target, c api.Controls, args []string) error {
		given, err := gatherSeeds(args, files)
		if err != nil {
			return err
		}
		defer given.discard()
		summary, err := c.AddWith(ctx, given, own.Credentials())
		if err != nil {
			return err
		}
		return t.confirm(nil, summary, "%s%s", describeAdded(cmp.Or(summary.SeedSummary, new(api.SeedSummary))), t.nextStart("goes on with it"))
	})
	cmd.Flags().StringArrayVar(&files, "seeds", nil, "a file of seeds, or - for standard input; repeatable")
	config.AddFlags(cmd.Flags())
	return cmd
}

func setCommand() *cobra.Command {
	var loaded config.Loaded
	cmd := changing(&cobra.Command{
		Use: "set", Short: "Change the group's crawl settings",
		Long:    "Change the group's crawl settings. After a wider scope or a higher limit, the stored pages give out their links again, with no request.",
		Example: "  crawler set --delay 2s\n  crawler set --max-depth none --exclude '/print/'\n  crawler set --blocklist hosts.txt",
		PreRunE: func(cmd *cobra.Command, _ []string) (err error) {
			loaded, err = config.Load(cmd.Flags(), os.Environ())
			if err != nil {
				return usageError{err}
			}
			if len(loaded.Changes) == 0 && !loaded.Given["blocklist"] {
				return usage("give a setting to change, such as --delay 1s; `crawler status --settings` shows the present ones")
			}
			return nil
		},
	}, func(ctx context.Context, t *target, c api.Controls, _ []string) error {
		if loaded.Given["blocklist"] {
			if err := block(ctx, c, loaded.Node.Blocklist); err != nil {
				return err
			}
		}
		none, err := c.Set(ctx, api.SetRequest{Changes: loaded.Changes})
		if err == nil && loaded.Changes["render"] != nil && !t.stopped {
			sayWhoCannotRender(ctx, c)
		}
		return t.confirm(err, none, "the group has the new settings%s", t.nextStart("goes on with them"))
	})
	config.SetFlags(cmd.Flags())
	return cmd
}

func sayWhoCannotRender(ctx context.Context, c api.Controls) {
	status, _ := c.Status(ctx, api.StatusRequest{}) // the change is made, and `status` says the same
	for _, note := range status.Notes {
		if strings.Contains(note, visit.CannotRender) {
			say("%s", oneLine(note))
		}
	}
}

func block(ctx context.Context, c api.Controls, name string) (err error) {
	file := io.NopCloser(strings.NewReader(""))
	if name != "" {
		file, err = openInput(name)
		if err != nil {
			return err
		}
	}
	defer file.Close()
	summary, err := c.Block(ctx, file)
	for _, bad := range summary.BadLines {
		say("%s, line %d is left out: %s", inputName(name), bad.Line, bad.Error)
	}
	if err == nil {
		say("the blocklist has %s", count(int64(summary.Entries), "line"))
	}
	return err
}

func pauseCommand() *cobra.Command {
	return needingNode(&cobra.Command{Use: "pause", Short: "Start no more requests", Example: "  crawler pause"},
		func(ctx context.Context, t *target, c *api.Client, _ []string) error {
			none, err := c.Pause(ctx, api.None{})
			return t.confirm(err, none, "paused; `crawler resume` goes on")
		})
}

func resumeCommand() *cobra.Command {
	return needingNode(&cobra.Command{Use: "resume", Short: "Go on after a pause", Example: "  crawler resume"},
		func(ctx context.Context, t *target, c *api.Client, _ []string) error {
			none, err := c.Resume(ctx, api.None{})
			return t.confirm(err, none, "resumed")
		})
}
