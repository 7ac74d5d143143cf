package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"os"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/host/port"
	"crawler/crawler/internal/host/sleep"
	"crawler/crawler/internal/pages/export"
	"crawler/crawler/internal/pages/query"
	"crawler/gcs"
)

// startupWait is how long a command waits for a node that has its folder but does not answer yet.
const startupWait = 15 * time.Second

// target is the flags by which a command finds its group.
type target struct {
	data       []string
	node       string
	tokenFile  string
	anyRelease bool // the command also works on nodes of earlier releases
	partial    bool
	asJSON     bool
	asCSV      bool
	stopped    bool       // the command is given to the folder of a stopped node
	source     api.Source // during a scan, for those that read its large bodies
}

var errNeedsNode = errors.New("no node of this crawl is running: `crawler start` resumes it")

// needingNode makes cmd a command that needs a running node.
func needingNode(cmd *cobra.Command, run func(ctx context.Context, t *target, c *api.Client, args []string) error) *cobra.Command {
	t := newTarget(cmd)
	t.anyRelease = cmd.Name() == "stop"
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		client, err := t.connect(cmd.Context())
		if errors.Is(err, errStopped) {
			return errNeedsNode
		} else if err != nil {
			return err
		}
		defer client.Close()
		return run(cmd.Context(), t, client, args)
	}
	return cmd
}

// reading makes cmd a command that also works on the folders of stopped nodes.
func reading(cmd *cobra.Command, run func(ctx context.Context, t *target, args []string) error) *cobra.Command {
	t := newTarget(cmd)
	cmd.Flags().BoolVar(&t.partial, "partial", false, "accept an answer that lacks the slots of missing nodes or damaged pages, or may be out of date")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		t.asCSV, _ = cmd.Flags().GetBool("csv") // only lists have it
		return run(cmd.Context(), t, args)
	}
	return cmd
}

func newTarget(cmd *cobra.Command) *target {
	t, flags := new(target), cmd.Flags()
	flags.StringArrayVar(&t.data, "data", nil, "a node's folder; repeatable (default: the ./crawl-data* folders)")
	flags.StringVar(&t.node, "node", "", "a running node, as HOST[:PORT]")
	flags.StringVar(&t.tokenFile, "token-file", "", "a file with the group's token")
	flags.BoolVar(&t.asJSON, "json", false, "print JSON: one object, or one a line for lists")
	_ = cmd.MarkFlagDirname("data")
	if cmd.Args == nil {
		cmd.Args = cobra.NoArgs
	}
	return t
}

func (t *target) folders() ([]folder.Folder, error) {
	if t.node == "" && len(t.data) == 0 {
		t.node = environment("node")
	}
	if t.node != "" && len(t.data) > 0 {
		return nil, usage("give --data or --node, not both")
	}
	if len(t.data) == 0 {
		if data := environment("data"); data != "" {
			return []folder.Folder{folder.Folder(data)}, nil
		}
		return folder.Local(), nil
	}
	var folders []folder.Folder
	for _, path := range t.data {
		folders = append(folders, folder.Folder(path))
	}
	return folders, nil
}

// running lists the folders whose nodes are running.
func (t *target) running() []folder.Folder {
	folders, _ := t.folders()
	return slices.DeleteFunc(folders, func(f folder.Folder) bool { return !f.Running() })
}

func (t *target) token(folders []folder.Folder) (string, error) {
	return folder.Token(cmp.Or(t.tokenFile, environment("token-file")), folders...)
}

// errStopped means that there are folders, and none has a running node.
var errStopped = errors.New("no node is running")

// connect returns a client that has reached a node.
func (t *target) connect(ctx context.Context) (*api.Client, error) {
	folders, err := t.folders()
	if err != nil {
		return nil, err
	}
	if t.node != "" {
		if _, err := config.ParseServer(t.node); err != nil {
			return nil, usage("--node: %w", err)
		}
		return t.dial(ctx, folders, port.WithDefault([]string{t.node}))
	}
	for began := time.Now(); ; {
		running := t.running()
		if len(running) == 0 {
			if slices.ContainsFunc(folders, folder.Folder.Used) {
				return nil, errStopped
			}
			if len(folders) > 0 {
				return nil, fmt.Errorf("%s holds no crawl: name a node's folder with --data, or a running node with --node", folders[0])
			}
			return nil, errors.New("there is no crawl in this folder: start one with `crawler start URL`, or name a node with --data or --node")
		}
		client, err := t.dialLocal(ctx, running)
		if !errors.Is(err, gcs.ErrNobodyThere) || time.Since(began) > startupWait || !sleep.For(ctx, 50*time.Millisecond) {
			return client, err
		}
	}
}

func (t *target) dialLocal(ctx context.Context, running []folder.Folder) (*api.Client, error) {
	var addresses []string
	var group string
	for _, f := range running {
		note, err := f.Note()
		switch {
		case err != nil:
			return nil, err
		case note.Address == "" || !f.Serving():
			continue
		case group != "" && note.Group != group:
			return nil, usage("different crawls are running here, in %s: pick one with --data", joined(running))
		}
		group, addresses = note.Group, append(addresses, note.Address)
	}
	if len(addresses) == 0 {
		return nil, fmt.Errorf("%w yet in %s: try again when it has started", gcs.ErrNobodyThere, running[0])
	}
	return t.dial(ctx, running, addresses)
}

func (t *target) dial(ctx context.Context, folders []folder.Folder, addresses []string) (*api.Client, error) {
	token, err := t.token(folders)
	if err != nil {
		return nil, err
	}
	client := api.NewClient(nil, token, addresses...)
	if t.anyRelease {
		client.AnyRelease()
	}
	if err := client.Spread(ctx); err != nil {
		client.Close()
		return nil, err
	}
	return client, nil
}

// open returns a running group's client, or else the folders.
func (t *target) open(ctx context.Context) (*api.Client, *query.Folders, error) {
	client, err := t.connect(ctx)
	if !errors.Is(err, errStopped) {
		return client, nil, err
	}
	folders, _ := t.folders()
	stopped, err := query.OpenFolders(folders)
	return nil, stopped, err
}

// Scan answers a request from wherever the group is.
func (t *target) Scan(ctx context.Context, r api.ScanRequest, emit api.Emit) error {
	if err := query.Validate(r); err != nil {
		return usageError{err}
	}
	if t.source == nil {
		client, stopped, err := t.open(ctx)
		switch {
		case err != nil:
			return err
		case stopped != nil:
			t.source = stopped
			defer stopped.Close()
		default:
			t.source = client
			defer client.Close()
		}
		defer func() { t.source = nil }()
	}
	r.Partial, r.SkipDamaged = t.partial, t.partial
	return t.source.Scan(ctx, r, func(row api.Row) error {
		if row.Damaged {
			say("left out: %s", oneLine(string(row.Data)))
			row.Data = nil
		}
		return emit(row)
	})
}

// bodies opens the large bodies that the rows of a scan leave out.
func (t *target) bodies(ctx context.Context) export.Opener { return query.Bodies(ctx, t, t.partial) }

// environment reads the variable that stands for a flag.
func environment(flag string) string { return os.Getenv(config.Variable(flag)) }
