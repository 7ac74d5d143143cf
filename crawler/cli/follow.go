package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/pages/export"
	"crawler/crawler/internal/peer"
	"crawler/scheduler/weburl"
)

const cursorGap = 500 * time.Millisecond

func followCommand() *cobra.Command {
	request := api.ScanRequest{Kind: api.Follow}
	var c cursor
	var text bool
	lines := api.ExportOptions{Format: export.JSONL}
	cmd := reading(&cobra.Command{
		Use: "follow", Short: "Print pages as they are stored, for pipelines",
		Long: `Print pages as they are stored, until Ctrl-C. A slow reader never slows the crawl.
With --cursor, a later run goes on where this one ended, with no gap; after a kill it may repeat the last half second.`,
		Example: "  crawler pages follow --json --status 200\n  crawler pages follow --text --from-start --cursor indexer.cursor | ./indexer",
	}, func(ctx context.Context, t *target, _ []string) error {
		if text || lines.Markdown || len(lines.Select)+len(lines.Keep)+len(lines.Drop) > 0 {
			if t.asCSV {
				return usage("--csv has only the fields of `pages list`: leave it out to get a page's content")
			}
			request.Export, t.asJSON = &lines, true
		}
		status, err := t.status(ctx)
		if err := errors.Join(err, c.load(status)); err != nil {
			return err
		}
		request.After = maps.Clone(c.Slots)
		return withOutput(func(out *peer.Buffer) error { return t.follow(ctx, request, &c, out) })
	})
	filterFlags(cmd, &request.Filter)
	flags := cmd.Flags()
	flags.StringVar(&c.path, "cursor", "", "a file that remembers how far the output has come")
	flags.BoolVar(&request.FromStart, "from-start", false, "begin with the pages that are stored already, unless the cursor is further")
	flags.BoolVar(&text, "text", false, "print JSON with the fields of a jsonl export: title, text, links and more; --select, --markdown, --keep and --drop imply it")
	contentFlags(cmd, &lines)
	flags.BoolVar(&request.EveryVersion, "every-version", false, "also print a version that differs from the last only in its markup")
	return withCSV(cmd)
}

func (t *target) follow(ctx context.Context, request api.ScanRequest, c *cursor, out *peer.Buffer) error {
	saving, stopSaving := context.WithCancel(ctx)
	var saver sync.WaitGroup
	saver.Go(func() {
		for sleep.For(saving, cursorGap) {
			_ = c.save(out) // the last save reports it
		}
	})
	write, _ := rowWriter(t, out, writeListed) // the header of CSV comes with the first page
	err := t.Scan(ctx, request, func(row api.Row) (err error) {
		c.mu.Lock()
		defer c.mu.Unlock()
		switch {
		case request.Export != nil:
			err = export.WriteRow(out, row.Data, t.bodies(ctx))
			if errors.Is(err, export.ErrGone) {
				err = nil // the version that replaced it comes later
			}
		case t.asJSON || len(row.Data) == 0:
			_, err = out.Write(row.Data)
		default:
			err = api.Decoded(write)(row)
		}
		if err == nil && !row.End {
			c.Slots[row.Slot], c.moved = row.Key, true
		}
		return err
	})
	stopSaving()
	saver.Wait()
	if ctx.Err() != nil {
		err = nil
	}
	return errors.Join(err, c.save(out))
}

// cursor is how far a follower has read each slot.
type cursor struct {
	Group string                 `json:"group"`
	Slots map[weburl.Slot]string `json:"slots"`

	path  string
	mu    sync.Mutex
	moved bool
}

func (c *cursor) load(status api.Status) error {
	c.Group, c.Slots = status.Group, map[weburl.Slot]string{}
	text, err := os.ReadFile(c.path)
	switch {
	case c.path == "" || status.Group == "" || errors.Is(err, fs.ErrNotExist) || err == nil && len(text) == 0:
		return nil
	case err != nil:
		return err
	case json.Unmarshal(text, c) != nil || len(c.Slots) == 0:
		return fmt.Errorf("%s is not a cursor: name another file, or delete it", c.path)
	case c.Group != status.Group:
		return fmt.Errorf("%s is the cursor of another crawl: name another file, or delete it", c.path)
	}
	return nil
}

// save never gets ahead of what has been written out.
func (c *cursor) save(out *peer.Buffer) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.path == "" || !c.moved {
		return nil
	}
	text, err := json.Marshal(c)
	if err := errors.Join(err, out.Flush()); err != nil {
		return err
	}
	err = folder.Replace(c.path, text)
	c.moved = err != nil
	return err
}
