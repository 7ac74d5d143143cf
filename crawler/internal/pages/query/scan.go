package query

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/cluster/lists"
	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/filter"
	"crawler/crawler/internal/content/seeds"
	"crawler/crawler/internal/pages/export"
	"crawler/crawler/internal/pages/grep"
	"crawler/crawler/internal/pages/linkgraph"
	"crawler/scheduler/scope"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// errMoved means that a copy was dropped while it was being read.
var errMoved = errors.New("the slot has moved")

// keeper is what a scan needs to know of the place where it runs.
type keeper struct {
	name  string
	store *storage.Store
	links *linkgraph.Keeper
	slots weburl.SlotSet // that the scan reads from this store
	lists lists.Locator
	group api.Source // for what the scan needs of other slots
	state *ledger.State
	// clockLead is how far the stored times are ahead of the date. It is 0 unless a clock was wrong.
	clockLead time.Duration
	rules     func(context.Context) (*scope.Rules, error)
	// await reports whether a record came to be committed.
	await func(context.Context, weburl.Slot, storage.Seq) bool
	check func(context.Context, weburl.Slot, storage.Seq) (api.Checked, error)
}

func (k *keeper) date(stored time.Time) time.Time {
	if stored.IsZero() {
		return stored
	}
	return stored.Add(-k.clockLead)
}

// scan is a request being answered from one store.
type scan struct {
	keeper
	api.ScanRequest
	ctx      context.Context
	emit     api.Emit
	filter   filter.Filter
	renderer *export.Renderer
	matcher  *grep.Matcher
	reader   *extract.Reader // the renderer's, if there is one, so that a page is parsed once
	idle     chan *scan      // the workers of inParallel
	seeds    map[weburl.Slot][]seeds.Seed
	linkScan

	slot        weburl.Slot
	upTo        storage.Seq
	truncations int
	row         bytes.Buffer
	json        *json.Encoder
	decoder     extract.Decoder
}

// Validate reports what is wrong with a request, before any node is asked.
func Validate(r api.ScanRequest) error {
	_, err := newScan(context.Background(), keeper{}, r, nil)
	return err
}

func newScan(ctx context.Context, k keeper, r api.ScanRequest, emit api.Emit) (*scan, error) {
	s, err := prepareScan(ctx, k, r, emit)
	return s, cmp.Or(err, checkFields(r))
}

func prepareScan(ctx context.Context, k keeper, r api.ScanRequest, emit api.Emit) (s *scan, err error) {
	s = &scan{keeper: k, ScanRequest: r.Clone(), ctx: ctx, emit: emit, reader: new(extract.Reader)}
	if k.state != nil {
		s.URLs = withoutParams(r.URLs, k.state.Settings.DropParams)
	}
	s.filter, err = filter.New(r.Filter)
	if err != nil {
		return nil, err
	}
	s.json = json.NewEncoder(&s.row)
	s.json.SetEscapeHTML(false)
	switch {
	case r.Export != nil:
		options := *r.Export
		if k.state != nil {
			options.MaxDecoded = s.maxDecoded()
		}
		s.renderer, err = export.NewRenderer(options)
		if err == nil {
			s.reader = &s.renderer.Reader
		}
	case r.Grep != nil:
		s.matcher, err = grep.New(*r.Grep)
	}
	return s, err
}

// checkFields refuses a request that lacks what its kind needs, or has a condition that its kind would ignore.
func checkFields(r api.ScanRequest) error {
	is := func(kinds ...api.Kind) bool { return slices.Contains(kinds, r.Kind) }
	aboutURL := is(api.Get, api.Body, api.Show, api.Diff, api.Why, api.History)
	var ignored string
	switch {
	case readers[r.Kind] == nil, aboutURL && len(r.URLs) == 0, is(api.Export) && r.Export == nil, is(api.Grep) && r.Grep == nil:
		return fmt.Errorf("the request for %q is incomplete, or of an unknown kind", r.Kind)
	case !r.Filter.Empty() && (aboutURL || is(api.Check, api.Probes)):
		ignored = "filter"
	case r.Filter.NeedsPage() && is(api.Errors, api.Hosts, api.Links, api.Seeds):
		ignored = "filter by status, type, time or content"
	case r.Filter.NeedsURL() && is(api.Hosts):
		ignored = "filter by prefix or pattern"
	case len(r.URLs) > 0 && !aboutURL && !is(api.Export, api.Links):
		ignored = "URL"
	case !r.At.IsZero() && !is(api.Get, api.Show, api.Diff, api.History), !r.From.IsZero() && !is(api.Diff):
		ignored = "time"
	case r.Links != nil && !is(api.Links), len(r.Probes) > 0 && !is(api.Probes):
		ignored = "links"
	case len(r.Causes) > 0 && !is(api.Errors, api.Links):
		ignored = "causes"
	case r.Grep != nil && !is(api.Grep):
		ignored = "pattern"
	case r.Export != nil && !is(api.Export, api.Follow):
		ignored = "format"
	default:
		return nil
	}
	return fmt.Errorf("a request for %q takes no %s", r.Kind, ignored)
}

var readers = map[api.Kind]func(*scan) error{
	api.List: (*scan).list, api.History: (*scan).history, api.Get: (*scan).get, api.Body: (*scan).body, api.Show: (*scan).show, api.Diff: (*scan).diff, api.Why: (*scan).why, api.Errors: (*scan).errors,
	api.Hosts: (*scan).hosts, api.Export: (*scan).export, api.Grep: (*scan).grep, api.Follow: (*scan).follow, api.CatchUp: (*scan).follow, api.Check: (*scan).audit,
	api.Seeds: (*scan).listSeeds, api.Links: (*scan).listLinks, api.Probes: (*scan).listProbed,
}

func (s *scan) maxDecoded() int { return int(s.state.Settings.MaxDecoded) }

// read emits a slot's rows as of a record. truncations is the store's count of them when that record was chosen.
func (s *scan) read(slot weburl.Slot, upTo storage.Seq, truncations int) error {
	s.slot, s.upTo, s.truncations = slot, upTo, truncations
	err := readers[s.Kind](s)
	if s.store.Truncations(slot) != truncations {
		return errMoved
	}
	if err := errors.Join(err, s.store.Broken(), s.ctx.Err()); err != nil || s.Kind == api.Follow {
		return err
	}
	return s.emit(api.Row{Slot: slot, End: true, Data: []byte(s.name)})
}

func (s *scan) send(key string, data []byte) error {
	if err := s.ctx.Err(); err != nil {
		return err
	}
	return s.emit(api.Row{Slot: s.slot, Key: key, Data: data})
}

func (s *scan) sendJSON(key string, v any) error {
	data, err := s.encode(v)
	if err != nil {
		return err
	}
	return s.send(key, data)
}

// encode returns a line of JSON, which is valid until the next row is made.
func (s *scan) encode(v any) ([]byte, error) {
	s.row.Reset()
	err := s.json.Encode(v)
	return s.row.Bytes(), err
}
