package crawler

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"
	"time"

	"crawler/crawler/config"
	"crawler/crawler/internal/crawl/render"
	"crawler/gcs"
)

// Options say how to run a node. Start from config.DefaultNode.
type Options struct {
	// Node has the node's own settings. Its files (Seeds, Blocklist, TokenFile) are
	// the command line's business: their contents are given below.
	config.Node
	// Changes are crawl settings, named as their flags. They make a new group's
	// settings, must agree with those of a group that is joined, and on a resume
	// apply where they differ from the last start's.
	Changes config.Changes
	// SeedList and BlockList, if given, are files in any form that users write.
	SeedList, BlockList io.Reader
	// Recrawl has all that is stored visited again, as the command does, before the node is Ready.
	Recrawl bool
	// Idle makes the node fetch nothing, and leave no word of this run for its next start. It is for giving commands to a stopped crawl.
	Idle bool
	// Token is the group's secret. Empty means the one that commands would find, or else a new one.
	Token string
	// Hints are addresses at which a member that resumes also looks for the others.
	Hints []string
	// Lock is for the command line, which locks a folder while it chooses one. The node takes the lock over.
	Lock   io.Closer
	Logger *slog.Logger

	// Network and Dial stand in for TCP, between nodes and toward sites, and NoSync,
	// FlushAt, PieceSize and SnapshotAt are as in storage.Options. They are for tests.
	Network                        gcs.Network
	Dial                           func(ctx context.Context, address string) (net.Conn, error)
	NoSync                         bool
	FlushAt, PieceSize, SnapshotAt int
	// Skew is added to the wall clock, and Versions stand in for config.GroupVersions. They are for tests too.
	Skew     func() time.Duration
	Versions gcs.Versions
}

// checkBrowser refuses to turn rendering on with no browser. A joiner may lack one, as it can do all other work.
func (o *Options) checkBrowser() error {
	settings, _ := config.Defaults().With(o.Changes) // an error in them comes again
	if !settings.Render.Wanted() || len(o.Join) > 0 {
		return nil
	}
	if _, err := render.Find(o.Browser); err != nil {
		return fmt.Errorf("--render: %w", err)
	}
	return nil
}
