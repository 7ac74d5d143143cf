package query

import (
	"errors"
	"fmt"
	"io"

	"crawler/crawler/api"
	"crawler/storage"
)

// errErased means that a response was deleted or replaced after it was listed.
var errErased = errors.New("the response has been erased")

// errNotPicked means that the filter has turned a page down for what its body says.
var errNotPicked = errors.New("the filter does not pick the page")

func unlessErased(err error) error {
	if errors.Is(err, errErased) {
		return nil
	}
	return err
}

// damageError is a page that is kept, but that no copy within reach has whole.
type damageError struct{ message string }

func (e *damageError) Error() string { return e.message }

// explain turns the store's error in reading a response into errErased, errMoved or a damageError.
func (s *scan) explain(info *storage.PageInfo, err error) error {
	if !errors.Is(err, storage.ErrErased) && !errors.Is(err, storage.ErrDamaged) {
		return err
	}
	kept := s.store.Kept(s.slot, info)
	if err := s.interrupted(); err != nil {
		return err
	}
	if !kept {
		return errErased
	}
	return &damageError{fmt.Sprintf("%s is damaged on %s, and no other copy within reach has it: with the group running, `crawler check` heals it or fetches it again",
		info.URL, s.name)}
}

// interrupted reports what keeps the scan from trusting that a page which it cannot find is gone.
func (s *scan) interrupted() error {
	if s.store.Truncations(s.slot) != s.truncations {
		return errMoved
	}
	return errors.Join(s.store.Broken(), s.ctx.Err())
}

// passOver ends the scan with err, unless that is damage which the caller would rather be told of.
func (s *scan) passOver(key string, err error) error {
	var damage *damageError
	switch {
	case errors.Is(err, errNotPicked):
		return nil
	case !errors.As(err, &damage):
		return unlessErased(err)
	case !s.SkipDamaged:
		return fmt.Errorf("%w, and --partial reads on without it", err)
	}
	return s.emit(api.Row{Slot: s.slot, Key: key, Data: []byte(damage.message), Damaged: true})
}

// page reads a response, but not the pieces of a large body.
func (s *scan) page(info *storage.PageInfo) (*storage.Page, error) {
	page, err := s.store.ReadPage(s.ctx, s.slot, info.Seq)
	if page == nil && err == nil {
		err = storage.ErrErased
	}
	return page, s.explain(info, err)
}

// verify finds damage in the pieces of a large body.
func (s *scan) verify(page *storage.Page) error {
	if page.Pieces == (storage.Pieces{}) {
		return nil
	}
	_, err := io.Copy(io.Discard, s.open(page))
	return err
}

func (s *scan) open(page *storage.Page) io.Reader { return s.openAt(page, 0) }

func (s *scan) openAt(page *storage.Page, offset int64) io.Reader {
	return &explained{scan: s, info: &page.PageInfo, from: s.store.OpenBodyAt(s.ctx, page, offset)}
}

// explained is a stored body whose errors have been through explain.
type explained struct {
	scan *scan
	info *storage.PageInfo
	from io.Reader
	err  error
}

func (r *explained) Read(p []byte) (n int, err error) {
	if r.err == nil {
		n, err = r.from.Read(p)
		r.err = r.scan.explain(r.info, err)
	}
	return n, r.err
}
