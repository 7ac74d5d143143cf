package cli

import (
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/host/sleep"
)

// exitWait is how long a command waits for a local node to let go of its folder.
const exitWait = 30 * time.Second

// whom works out which member a leave or stop means, and which local folders that concerns.
func (t *target) whom(ctx context.Context, c *api.Client, verb string, args []string) (name string, local []folder.Folder, err error) {
	running := t.running()
	names := namesOf(running)
	switch {
	case len(args) > 0:
		name = args[0]
	case t.node == "" && len(running) > 1:
		return "", nil, usage("several nodes are running here (%s): name one, as in `crawler %s %s`", strings.Join(names, ", "), verb, names[len(names)-1])
	default:
		status, err := c.Status(ctx, api.StatusRequest{})
		name = status.Node
		if err != nil {
			return "", nil, err
		}
	}
	if i := slices.Index(names, name); i >= 0 {
		local = running[i : i+1]
	}
	return name, local, nil
}

func namesOf(folders []folder.Folder) []string {
	names := make([]string, len(folders))
	for i, f := range folders {
		note, _ := f.Note() // a damaged one is reported on connecting
		names[i] = note.Name
	}
	return names
}

func completeLocalNames(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
	if len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return namesOf(new(target).running()), cobra.ShellCompDirectiveNoFileComp
}

func awaitExit(ctx context.Context, folders []folder.Folder) error {
	for began := time.Now(); slices.ContainsFunc(folders, folder.Folder.Running); {
		if time.Since(began) > exitWait || !sleep.For(ctx, 20*time.Millisecond) {
			return fmt.Errorf("a node is still running in %s: see its log", joined(folders))
		}
	}
	return nil
}

func leaveCommand() *cobra.Command {
	return needingNode(&cobra.Command{
		Use: "leave [NAME]", Short: "Hand a node's pages to the others, and take it out of the group", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeLocalNames,
		Long:    "Hand a node's slots to the others and take it out of the group, with nothing lost or fetched twice. When this returns, the node's folder may be deleted.",
		Example: "  crawler leave\n  crawler leave web-3 --node web-1",
	}, func(ctx context.Context, t *target, c *api.Client, args []string) error {
		name, local, err := t.whom(ctx, c, "leave", args)
		if err != nil {
			return err
		}
		left := make(chan error, 1)
		go func() { _, err := c.Leave(ctx, api.MemberRequest{Name: name}); left <- err }()
		defer showProgress("")
		ticker := time.NewTicker(progressGap)
		defer ticker.Stop()
		for loggedAt := time.Now(); ; {
			select {
			case err := <-left:
				if err == nil {
					err = awaitExit(ctx, local)
				}
				return t.confirm(err, map[string]string{"left": name}, "%s has left, and its folder may be deleted", name)
			case <-ticker.C:
			}
			status, _ := c.Status(ctx, api.StatusRequest{})
			if i := slices.IndexFunc(status.Members, func(m api.Member) bool { return m.Name == name }); i >= 0 {
				line := fmt.Sprintf("%s is leaving: %s (%s) still to hand over", name, count(int64(status.Members[i].Copies), "slot"), size(status.Members[i].Bytes))
				showProgress(line)
				if time.Since(loggedAt) > logGap && !isTerminal(os.Stderr) {
					say("%s", line)
					loggedAt = time.Now()
				}
			}
		}
	})
}

func stopCommand() *cobra.Command {
	var all bool
	cmd := needingNode(&cobra.Command{
		Use: "stop [NAME]", Short: "Stop a node cleanly; it keeps its data and its seat", Args: cobra.MaximumNArgs(1), ValidArgsFunction: completeLocalNames,
		Example: "  crawler stop\n  crawler stop --all",
	}, func(ctx context.Context, t *target, c *api.Client, args []string) (err error) {
		request, local, whom := api.MemberRequest{All: all}, t.running(), "all nodes"
		if all && len(args) > 0 {
			return usage("give a name or --all, not both")
		}
		if !all {
			request.Name, local, err = t.whom(ctx, c, "stop", args)
			if err != nil {
				return err
			}
			whom = request.Name
		} else if status, err := c.Status(ctx, api.StatusRequest{}); err == nil {
			local = slices.DeleteFunc(append(local, folder.Local()...), func(f folder.Folder) bool { note, _ := f.Note(); return note.Group != status.Group })
		}
		none, err := c.Stop(ctx, request)
		if err == nil {
			err = awaitExit(ctx, local)
		}
		return t.confirm(err, none, "stopped %s; `crawler start` resumes", whom)
	})
	cmd.Flags().BoolVar(&all, "all", false, "stop every node of the group")
	return cmd
}

func removeCommand() *cobra.Command {
	var force bool
	cmd := needingNode(&cobra.Command{
		Use: "remove NAME", Short: "Drop a dead node from the group", Args: cobra.ExactArgs(1),
		Example: "  crawler remove web-3\n  crawler remove web-3 --force",
	}, func(ctx context.Context, t *target, c *api.Client, args []string) error {
		_, err := c.Remove(ctx, api.MemberRequest{Name: args[0], Force: force})
		return t.confirm(err, map[string]string{"removed": args[0]}, "%s is removed; its folder is of no more use to the group", args[0])
	})
	cmd.Flags().BoolVar(&force, "force", false, "even if it has the only copy of some slots, whose pages are then crawled anew")
	return cmd
}

func recoverCommand() *cobra.Command {
	return needingNode(&cobra.Command{
		Use: "recover", Short: "Form the group anew from the nodes that are left, after it lost its majority",
		Long: `Form the group anew from the nodes that can be reached, after it has lost its majority. The others lose their seats.
Run it only if they are really gone: if they are alive behind a broken network, two groups crawl the same sites until they meet.`,
		Example: "  crawler recover",
	}, func(ctx context.Context, t *target, c *api.Client, _ []string) error {
		none, err := c.Recover(ctx, api.None{})
		return t.confirm(err, none, "the group is formed anew, and the crawl goes on")
	})
}
