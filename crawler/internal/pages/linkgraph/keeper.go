package linkgraph

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"reflect"
	"sync"
	"time"

	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/pages/feed"
)

// Name is that of the graph's folder among the derived ones.
const Name = "links"

const (
	// closeLimit is how long a stop waits for deleted pages to be erased. After that, it deletes the whole graph.
	closeLimit = time.Second
	retryGap   = 10 * time.Second
)

// Keeper has the graph of one store. That costs nothing until it is first asked for, and is kept up to date from then on.
type Keeper struct {
	dir  string
	feed feed.Options

	mu      sync.Mutex
	graph   *Graph
	release func() // the folder of a stopped node
	stop    context.CancelFunc
	upkeep  sync.WaitGroup
	closed  bool
}

// Keep returns the keeper of the graph in dir. On a running node, a graph that is there already follows the store at once.
func Keep(dir string, o feed.Options) *Keeper {
	o.OwnedOnly, o.LinksOnly, o.Logger = true, true, cmp.Or(o.Logger, slog.New(slog.DiscardHandler))
	k := &Keeper{dir: dir, feed: o, release: func() {}}
	if k.isRunning() {
		if err := k.resume(); err != nil {
			o.Logger.Warn("cannot open the link graph", "cause", err)
		}
	}
	return k
}

func (k *Keeper) isRunning() bool { return k.feed.Owned != nil }

func (k *Keeper) resume() error {
	if m, sound := readManifest(k.dir); sound {
		return k.open(k.dir, m)
	}
	return os.RemoveAll(k.dir) // nothing would erase deleted pages from it
}

// Graph returns the graph, which may have to catch up. One that was built under other rules is begun anew.
func (k *Keeper) Graph(ctx context.Context, rules Rules) (_ *Graph, err error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	switch {
	case k.closed:
		return nil, errors.New("the node is stopping")
	case k.graph == nil:
	case k.graph.files.isSound() && reflect.DeepEqual(k.graph.files.rules, rules):
		return k.graph, nil
	default:
		k.endUpkeep()
		if err := k.shut(true); err != nil {
			return nil, err
		}
	}
	dir := k.dir
	if !k.isRunning() {
		var release func()
		dir, release, err = feed.Lock(ctx, dir)
		if err != nil {
			return nil, err
		}
		k.release = release
	}
	m, sound := readManifest(dir)
	if !sound || !reflect.DeepEqual(m.Rules, rules) {
		m = manifest{Format: format, Rules: rules}
	}
	if err := k.open(dir, m); err != nil {
		k.release()
		return nil, fmt.Errorf("cannot keep the link graph in %s: %w", dir, err)
	}
	return k.graph, nil
}

func (k *Keeper) open(dir string, m manifest) error {
	files, err := openFiles(dir, m)
	if err != nil {
		return err
	}
	o := k.feed
	o.Index = writer{files}
	graph := &Graph{feed.New(o), files}
	ctx, stop := context.WithCancel(context.Background())
	k.graph, k.stop = graph, stop
	if k.isRunning() {
		k.upkeep.Go(func() { graph.Run(ctx) })
	}
	k.upkeep.Go(func() {
		defer stop()
		k.keepMerging(ctx, files)
	})
	return nil
}

// keepMerging ends with ctx, or deletes the files once they are found damaged.
func (k *Keeper) keepMerging(ctx context.Context, f *files) {
	for {
		began := time.Now()
		merged, err := f.merge(ctx)
		switch {
		case ctx.Err() != nil:
			return
		case errors.Is(err, ErrDiscarded):
			k.feed.Logger.Warn("the link graph is damaged, and will be built anew when it is next asked for", "cause", cmp.Or(f.close(true), errors.New("a wrong checksum")))
			return
		case err != nil:
			k.feed.Logger.Warn("cannot merge the files of the link graph", "cause", err)
			sleep.For(ctx, retryGap)
		case !merged:
			select {
			case <-f.flushed:
			case <-ctx.Done():
			}
		case k.feed.Busy != nil && k.feed.Busy():
			sleep.For(ctx, time.Since(began))
		}
	}
}

func (k *Keeper) endUpkeep() {
	k.stop()
	k.upkeep.Wait()
}

func (k *Keeper) shut(discard bool) error {
	defer k.release()
	files := k.graph.files
	k.graph = nil
	return files.close(discard)
}

// Close saves the graph, and leaves no deleted page in its files. Unless it is to tidy, it only closes them, as a crash would.
func (k *Keeper) Close(tidy bool) error {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.closed = true
	if k.graph == nil {
		return nil
	}
	k.endUpkeep()
	if !tidy {
		return k.shut(false)
	}
	ctx, cancel := context.WithTimeout(context.Background(), closeLimit)
	defer cancel()
	files := k.graph.files
	forgotten := k.graph.Forget(ctx) == nil
	err := files.flush()
	if err == nil && files.holdsRemoved() {
		_, _ = files.merge(ctx) // the next line tells
	}
	return k.shut(!forgotten || files.holdsRemoved())
}
