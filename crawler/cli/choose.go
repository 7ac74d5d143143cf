package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/zeebo/xxh3"

	"crawler/crawler"
	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/content/seeds"
	"crawler/crawler/internal/host/folder"
	"crawler/crawler/internal/host/port"
	"crawler/gcs"
)

// localHints are the nodes running in this working directory, whose ports may have
// changed. For a first join they count only if the user said just "localhost".
func localHints(o *crawler.Options) (hints []string) {
	here := func(address string) bool { return address == "localhost" || net.ParseIP(address).IsLoopback() }
	if len(o.Join) > 0 && !slices.ContainsFunc(o.Join, here) {
		return nil
	}
	for _, f := range folder.Local() {
		if note, err := f.Note(); err == nil && note.Address != "" && f.Serving() {
			hints = append(hints, note.Address)
		}
	}
	return hints
}

// claimForJoin takes the first default folder that is neither in use nor another group's.
func claimForJoin(ctx context.Context, o *crawler.Options) (*folder.Claim, error) {
	for n := 1; ; n++ {
		claim, err := folder.Numbered(n).Claim()
		if errors.Is(err, folder.ErrInUse) {
			continue
		} else if err != nil {
			return nil, err
		}
		identity, _, err := gcs.Inspect(string(claim.Folder), nil)
		if errors.Is(err, gcs.ErrNoGroup) || err == nil && (identity.Left || isGroupOf(ctx, o, claim.Folder, identity.Group)) {
			return claim, nil
		}
		claim.Release()
	}
}

// claimToResume takes the first default folder whose node is stopped and has its seat, so
// that a bare `crawler start` also resumes a node that joined. With none, it takes the usual one.
func claimToResume(o *crawler.Options) (*folder.Claim, error) {
	for _, f := range folder.Local() {
		n, _ := strconv.Atoi(strings.TrimPrefix(string(f), folder.DefaultName+"-"))
		if f != folder.Numbered(max(n, 1)) {
			continue // such as a backup, which must not run beside its original
		}
		claim, err := f.Claim()
		if err != nil {
			continue
		}
		identity, _, err := gcs.Inspect(string(f), nil)
		seated := err == nil && !identity.Left && (o.Name == "" || o.Name == identity.Name)
		if damaged := err != nil && !errors.Is(err, gcs.ErrNoGroup); seated || damaged { // the node says what the damage is
			return claim, nil
		}
		claim.Release()
	}
	return folder.Folder(o.Data).Claim()
}

// isGroupOf reports whether the nodes to join are of the given group. If none
// answers, the folder is resumed, as a stopped group may start in any order.
func isGroupOf(ctx context.Context, o *crawler.Options, f folder.Folder, group string) bool {
	token, err := joinToken(ctx, o, f)
	if err != nil {
		return false
	}
	ctx, cancel := context.WithTimeout(ctx, 5*time.Second)
	defer cancel()
	client := api.NewClient(nil, token, slices.Concat(port.WithDefault(o.Join), o.Hints)...)
	defer client.Close()
	status, err := client.Status(ctx, api.StatusRequest{})
	if errors.Is(err, gcs.ErrNobodyThere) {
		note, _ := f.Note()
		return slices.Equal(note.Joined, o.Join)
	}
	return err == nil && status.Group == group
}

// checkAlone refuses a folder whose node has a group to answer to.
func checkAlone(f folder.Folder) error {
	identity, view, err := gcs.Inspect(string(f), nil)
	if others := len(view.Members) + len(view.Absent) - 1; err == nil && (others > 0 || identity.Left) {
		return errNotAlone
	}
	return err
}

var errNotAlone = errors.New("its node is not alone")

// deleteCrawl empties the folder of a lone node, or of one that has left.
func deleteCrawl(claim *folder.Claim) error {
	identity, _, _ := gcs.Inspect(string(claim.Folder), nil) // checkAlone reports it
	switch err := checkAlone(claim.Folder); {
	case errors.Is(err, gcs.ErrNoGroup):
		return nil
	case err == nil, identity.Left:
		return claim.Reset()
	case errors.Is(err, errNotAlone):
		return fmt.Errorf("%s is the folder of one member of a group, so --fresh leaves it as it is: delete the folders of all members, or name another with --data", claim.Folder)
	default:
		return err
	}
}

// checkSameCrawl keeps a user from mixing a new crawl into an old one by accident.
func checkSameCrawl(ctx context.Context, f folder.Folder, given *spool) error {
	l := ledger.New(config.Defaults())
	if _, _, err := gcs.Inspect(string(f), l); err != nil || len(l.State().Seeds) == 0 {
		return nil // the node reports what is wrong with its folder
	}
	wanted := map[uint64]bool{}
	key := func(seed seeds.Seed) uint64 { return xxh3.HashString(string(seed.URL)[len(seed.URL.Scheme()):]) }
	err := seeds.Read(given, func(seed seeds.Seed) { wanted[key(seed)] = true }, func(int, error) {})
	if err := errors.Join(err, given.rewind()); err != nil {
		return err
	}
	var example seeds.Seed
	known := false
	for _, list := range l.State().Seeds {
		err := lists.Locator(f.Locate).EachSeed(ctx, list.All, func(seed seeds.Seed) { example, known = seed, known || wanted[key(seed)] })
		if err != nil || known { // a list that is missing here may have them
			return nil
		}
	}
	if example.URL == "" { // all were removed
		return nil
	}
	return fmt.Errorf("%s holds another crawl, of %s: add to it with `crawler add`, give the new crawl a folder of its own with --data, or delete the old one with --fresh", f, example.URL)
}
