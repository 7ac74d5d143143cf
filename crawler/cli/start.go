package cli

import (
	"context"
	"errors"
	"os"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler"
	"crawler/crawler/config"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/host/sleep"
)

func startCommand() *cobra.Command {
	var again startAgain
	cmd := &cobra.Command{
		Use:        "start [URL...]",
		SuggestFor: []string{"crawl", "run", "join"},
		Short:      "Run a node: begin a crawl, join a group, or resume",
		Long: `Run a node. With seeds it begins a crawl, with --join it joins a group, and on a folder that has a crawl it resumes.
Ctrl-C stops it cleanly. Flags win over CRAWLER_* variables, which win over the --config file.`,
		Example: `  crawler start https://example.org/docs/
  crawler start --seeds sites.txt --scope host --until-done
  crawler start --join 10.0.0.5
  crawler start                          # resume
  crawler start --recrawl --until-done   # resume, and look for changes`,
		RunE: func(cmd *cobra.Command, args []string) error {
			loaded, err := config.Load(cmd.Flags(), os.Environ())
			if err != nil {
				return usageError{err}
			}
			return start(cmd.Context(), loaded, again, args)
		},
	}
	cmd.Flags().BoolVar(&again.recrawl, "recrawl", false, "visit all that is stored again, with conditional requests; with --until-done it suits cron")
	cmd.Flags().BoolVar(&again.fresh, "fresh", false, "delete the crawl that the folder holds, with its pages and settings, and begin anew")
	config.StartFlags(cmd.Flags())
	return cmd
}

// startAgain says what becomes of the crawl that a folder holds. These are no settings, so no file or variable makes every restart do that.
type startAgain struct{ recrawl, fresh bool }

func (a startAgain) check(o *crawler.Options, seeded bool) error {
	switch {
	case !a.fresh:
	case a.recrawl:
		return usage("give --recrawl to keep the stored pages, or --fresh to delete them, not both")
	case len(o.Join) > 0:
		return usage("--fresh begins a new crawl, and --join takes part in one: give only one of them")
	case !seeded:
		return usage("--fresh deletes the seeds too: give those of the new crawl")
	}
	return nil
}

func start(ctx context.Context, loaded config.Loaded, again startAgain, args []string) error {
	o := crawler.Options{Node: loaded.Node, Changes: loaded.Changes, Recrawl: again.recrawl, Logger: newLogger(loaded.Node.LogFormat)}
	if err := again.check(&o, len(args)+len(o.Seeds) > 0); err != nil {
		return err
	}
	var given *spool
	if len(args)+len(o.Seeds) > 0 {
		var err error
		given, err = gatherSeeds(args, o.Seeds)
		if err != nil {
			return err
		}
		defer given.discard()
		o.SeedList = given
	}
	if o.Blocklist != "" {
		file, err := openInput(o.Blocklist)
		if err != nil {
			return err
		}
		defer file.Close()
		o.BlockList = file
	}
	claim, err := prepare(ctx, &o, loaded.Given["data"], again.fresh, given)
	if err != nil {
		return err
	}
	chosen := o
	chosen.Data, chosen.Lock = string(claim.Folder), claim.Lock
	node, err := crawler.Start(ctx, chosen)
	if err == nil {
		err = serve(ctx, node, &o, claim.Folder)
	}
	if o.Park {
		return park(ctx, o.Logger, err)
	}
	return err
}

// prepare chooses the node's folder and token.
func prepare(ctx context.Context, o *crawler.Options, dataGiven, fresh bool, given *spool) (claim *folder.Claim, err error) {
	o.Hints = localHints(o)
	switch {
	case !dataGiven && len(o.Join) > 0:
		claim, err = claimForJoin(ctx, o)
	case !dataGiven && given == nil:
		claim, err = claimToResume(o)
	default:
		claim, err = folder.Folder(o.Data).Claim()
	}
	if err != nil {
		return nil, err
	}
	if len(o.Join) > 0 {
		o.Token, err = joinToken(ctx, o, claim.Folder)
	} else {
		o.Token, err = folder.Token(o.TokenFile, claim.Folder)
		if errors.Is(err, folder.ErrNoToken) {
			o.Token, err = folder.MakeToken(), nil
		}
	}
	if err == nil && fresh {
		err = deleteCrawl(claim)
	} else if err == nil && given != nil && len(o.Join) == 0 {
		err = checkSameCrawl(ctx, claim.Folder, given)
	}
	if err != nil {
		claim.Release()
		return nil, err
	}
	return claim, nil
}

// joinToken waits a moment for the token of a first node that a script has only just started.
func joinToken(ctx context.Context, o *crawler.Options, own ...folder.Folder) (string, error) {
	for began := time.Now(); ; {
		token, err := folder.Token(o.TokenFile, own...)
		if errors.Is(err, folder.ErrNoToken) {
			token, err = folder.Token("", folder.Local()...)
		}
		if !errors.Is(err, folder.ErrNoToken) || time.Since(began) > time.Second || !sleep.For(ctx, 50*time.Millisecond) {
			return token, err
		}
	}
}
