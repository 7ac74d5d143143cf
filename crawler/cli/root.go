// Package cli is the command line: flags in, text out. Whatever a command does, it asks of a node or of stopped nodes' folders.
package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"crawler/crawler/config"
	"crawler/crawler/internal/host/folder"
	"crawler/gcs"
)

// Main runs the command that os.Args names, and returns its exit code.
func Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	context.AfterFunc(ctx, stop) // a second Ctrl-C ends the program at once
	tuneMemory()
	return run(ctx)
}

// usageError is a mistake in the command line, which exits with 2.
type usageError struct{ error }

func usage(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// errSilent exits with 1 and no message, as grep does when it finds nothing.
var errSilent = errors.New("")

func run(ctx context.Context) int {
	root := newRoot()
	root.SetArgs(minusAsWord(root, os.Args[1:]))
	ran := false
	root.PersistentPreRun = func(*cobra.Command, []string) { ran = true }
	cmd, err := root.ExecuteContextC(ctx)
	var wrongUsage usageError
	switch {
	case err == nil:
		return 0
	case errors.Is(err, errSilent):
	case !ran:
		say("crawler: %s (see `%s --help`)", oneLine(err.Error()), cmd.CommandPath())
		return 2
	case errors.As(err, &wrongUsage):
		say("crawler: %v", err)
		return 2
	case ctx.Err() != nil:
		say("crawler: interrupted")
	case errors.Is(err, gcs.ErrWrongToken):
		say("crawler: %v, which `crawler token` prints there, in %s or with --token-file", err, folder.TokenVariable)
	case errors.Is(err, gcs.ErrUnversioned):
		say("crawler: %v: run `crawler stop --all`, which reaches nodes of either release, and then start each node with the newer program", err)
	default:
		say("crawler: %v", err)
	}
	return 1
}

func newRoot() *cobra.Command {
	root := &cobra.Command{
		Use:   "crawler",
		Short: "A distributed web crawler in one binary",
		Long:  "A distributed web crawler in one binary. Nodes join and leave while it crawls, and any of them answers for the whole group.",
		Example: `  crawler start https://example.org     # the first node
  crawler start --join host             # another
  crawler pages list                    # what is stored
  crawler demo                          # three nodes on a built-in web`,
		Version:       config.Version,
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	cobra.EnableCommandSorting = false
	for _, group := range []struct {
		title    string
		commands []*cobra.Command
	}{
		{"Run nodes:", []*cobra.Command{startCommand(), stopCommand(), leaveCommand(), removeCommand(), recoverCommand(), tokenCommand(), demoCommand()}},
		{"Steer the crawl:", []*cobra.Command{addCommand(), seedsCommand(), setCommand(), pauseCommand(), resumeCommand(), waitCommand(), recrawlCommand()}},
		{"Look at it:", []*cobra.Command{statusCommand(), dashboardCommand(), pagesCommand(), searchCommand(), whyCommand(), hostsCommand(), errorsCommand(), linksCommand(), checkCommand()}},
	} {
		root.AddGroup(&cobra.Group{ID: group.title, Title: group.title})
		for _, cmd := range group.commands {
			cmd.GroupID = group.title
			root.AddCommand(cmd)
		}
	}
	root.AddCommand(versionCommand())
	addBuiltIns(root)
	guide(root)
	return root
}
