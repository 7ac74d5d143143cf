package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/host/sleep"
)

// settleLimit is how long a stopped crawl gets to act on a command. The rest is left to its next start.
const settleLimit = 5 * time.Second

// changing makes cmd a command that changes a crawl: through a running node, or in the folder of a lone one that is stopped.
func changing(cmd *cobra.Command, run func(ctx context.Context, t *target, c api.Controls, args []string) error) *cobra.Command {
	t := newTarget(cmd)
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		client, err := t.connect(ctx)
		if errors.Is(err, errStopped) {
			return t.withIdleNode(ctx, func(c api.Controls) error { return run(ctx, t, c, args) })
		} else if err != nil {
			return err
		}
		defer client.Close()
		return run(ctx, t, client, args)
	}
	return cmd
}

// withIdleNode runs the stopped node within this process for as long as use takes. It fetches nothing.
func (t *target) withIdleNode(ctx context.Context, use func(api.Controls) error) error {
	folders, _ := t.folders() // connect has checked them
	if len(folders) > 1 {
		return fmt.Errorf("%w; or if these are crawls of their own, name one of %s with --data", errNeedsNode, joined(folders))
	}
	if err := checkAlone(folders[0]); errors.Is(err, errNotAlone) {
		return fmt.Errorf("%w, and only a lone node's crawl can be changed while it is stopped", errNeedsNode)
	} else if err != nil {
		return err
	}
	o := crawler.Options{Node: config.DefaultNode(), Idle: true}
	o.Data, o.Listen, o.Dashboard, o.MinFree = string(folders[0]), "127.0.0.1:0", "off", 0
	o.Token, _ = t.token(folders) // with none, the node finds or makes one
	node, err := crawler.Start(ctx, o)
	if err != nil {
		return err
	}
	select {
	case <-node.Ready():
		t.stopped = true
		err = use(node)
		settle(ctx, node)
	case <-node.Done():
		err = errNeedsNode
	case <-ctx.Done():
		err = ctx.Err()
	}
	return cmp.Or(node.Close(), err)
}

// settle waits until the crawl is done or has something to fetch, so that the folder's status says which.
func settle(ctx context.Context, node *crawler.Node) {
	ctx, cancel := context.WithTimeout(ctx, settleLimit)
	defer cancel()
	for !node.CrawlDone() && sleep.For(ctx, 50*time.Millisecond) {
		if status, err := node.Status(ctx, api.StatusRequest{}); err != nil || status.Queued > 0 || status.State != api.Crawling {
			return
		}
	}
}

// nextStart tells the user of a stopped crawl that nothing happens yet.
func (t *target) nextStart(does string) string {
	if !t.stopped {
		return ""
	}
	return "; the crawl is stopped, and `crawler start` " + does
}
