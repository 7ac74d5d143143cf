package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/sleep"
	"crawler/scheduler/weburl"
)

func waitCommand() *cobra.Command {
	var timeout time.Duration
	cmd := &cobra.Command{Use: "wait", Short: "Return when the crawl is done", Example: "  crawler wait --timeout 1h && crawler pages export --format jsonl"}
	t := newTarget(cmd)
	cmd.RunE = func(cmd *cobra.Command, _ []string) error {
		ctx := cmd.Context()
		if timeout > 0 {
			var cancel context.CancelFunc
			ctx, cancel = context.WithTimeout(ctx, timeout)
			defer cancel()
		}
		err := t.wait(ctx)
		if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
			return fmt.Errorf("the crawl is not done after %v: `crawler status` shows how far it is", timeout)
		}
		return t.confirm(err, map[string]string{"state": api.Done}, "the crawl is done")
	}
	cmd.Flags().Var(durationFlag{&timeout}, "timeout", "fail if the crawl is not done within this time")
	return cmd
}

// wait outlasts the node that it asked, as long as another can be found.
func (t *target) wait(ctx context.Context) error {
	for {
		client, stopped, err := t.open(ctx)
		if err != nil {
			return err
		}
		if stopped != nil {
			defer stopped.Close()
			if err := stopped.Complete(weburl.SlotSet{}); err != nil {
				return err
			}
			if !stopped.State.Done {
				return errors.New("the crawl is not done, and no node of it is running: `crawler start` resumes it")
			}
			return nil
		}
		for range 2 { // the second call goes to another member
			_, err = client.Wait(ctx, api.None{})
			if err == nil {
				break
			}
		}
		client.Close()
		if err == nil || t.node != "" && !errors.Is(err, api.ErrCutShort) || !sleep.For(ctx, 100*time.Millisecond) {
			return err
		}
	}
}
