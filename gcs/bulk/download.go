package bulk

import (
	"context"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"os"
	"time"

	"crawler/gcs"
)

const (
	retryInterval = 250 * time.Millisecond
	// stallTime is how long a source may take for a chunk, for each level of the
	// tree above the receiver. So the node just below a fault is the one that
	// looks for another source, and those below it keep theirs.
	stallTime = 4 * time.Second
)

// download is a file on its way here. It goes on while anyone is interested.
type download struct {
	cancel context.CancelFunc
	users  int // guarded by the store's mutex, as is progress
	progress
}

type progress struct {
	manifest manifest // nil until the first source has answered
	draft    string
	chunks   int // written and checked
	finished bool
	err      error         // why it finished without the file, or else the latest setback
	changed  chan struct{} // closed when there is more to know
}

// diskError is a failure that no other source would cure.
type diskError struct{ error }

func (e diskError) Unwrap() error { return e.error }

// obtain returns once this node has a file. The tree may be empty.
func (s *Store) obtain(ctx context.Context, h Hash, t tree) error {
	if err := h.check(); err != nil || s.has(h) {
		return err
	}
	d, release := s.joinDownload(h, t)
	defer release()
	p, err := s.await(ctx, d, func(progress) bool { return false })
	if err != nil && !p.finished && p.err != nil {
		return fmt.Errorf("no member has supplied file %s (%w): %w", h, p.err, err)
	}
	return err
}

// joinDownload starts the download of a file unless it is running.
func (s *Store) joinDownload(h Hash, t tree) (d *download, release func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	d = s.downloads[h]
	if d == nil || d.finished {
		ctx, cancel := context.WithCancel(s.ctx)
		d = &download{cancel: cancel, progress: progress{changed: make(chan struct{})}}
		s.downloads[h] = d
		if ctx.Err() == nil {
			s.workers.Go(func() {
				err := s.download(ctx, d, h, t)
				s.advance(d, func() { d.finished, d.err = true, err })
			})
		}
	}
	d.users++
	return d, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		d.users--
		if d.users == 0 {
			d.cancel()
			if s.downloads[h] == d {
				delete(s.downloads, h)
			}
		}
	}
}

func (s *Store) advance(d *download, change func()) {
	s.mu.Lock()
	defer s.mu.Unlock()
	change()
	close(d.changed)
	d.changed = make(chan struct{})
}

// await returns when a download has got far enough or has finished.
func (s *Store) await(ctx context.Context, d *download, enough func(progress) bool) (progress, error) {
	for {
		s.mu.Lock()
		p := d.progress
		s.mu.Unlock()
		if p.finished {
			return p, p.err
		}
		if enough(p) {
			return p, nil
		}
		select {
		case <-p.changed:
		case <-ctx.Done():
			return p, ctx.Err()
		case <-s.ctx.Done():
			return p, gcs.ErrClosed
		}
	}
}

// download tries the node's sources in the tree, and then any member that has the
// whole file. Each source continues where the last one stopped.
func (s *Store) download(ctx context.Context, d *download, h Hash, t tree) error {
	if s.has(h) {
		return nil
	}
	draft, err := os.CreateTemp(s.dir, draftPrefix)
	if err != nil {
		return err
	}
	defer os.Remove(draft.Name())
	defer draft.Close()
	for self := s.group.Self().ID; ; t = nil {
		view := s.group.View()
		sources, depth := t.sources(self)
		inTree := len(sources)
		for _, i := range rand.Perm(len(view.Members)) {
			sources = append(sources, view.Members[i].ID)
		}
		for i, source := range sources {
			if i == inTree {
				t, depth = nil, 1
			}
			if source == self || s.has(h) {
				continue
			}
			err := s.pull(ctx, d, draft, source, request{Hash: h, From: d.chunks, Tree: t}, time.Duration(depth)*stallTime)
			if err == nil {
				return s.keep(draft, d.manifest)
			}
			if errors.As(err, new(diskError)) || ctx.Err() != nil {
				return errors.Join(ctx.Err(), err)
			}
			s.advance(d, func() { d.err = err })
		}
		if s.has(h) { // Put was quicker
			return nil
		}
		select {
		case <-time.After(retryInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

// pull appends the missing chunks from one source to the draft.
func (s *Store) pull(ctx context.Context, d *download, draft *os.File, source gcs.NodeID, r request, patience time.Duration) error {
	conn, hangUp, err := s.call(ctx, source, r)
	if err != nil {
		return err
	}
	defer hangUp()
	_ = conn.SetReadDeadline(time.Now().Add(patience)) // a broken connection fails the read
	answer, err := readReply(conn)
	if err != nil {
		return err
	}
	m := answer.Manifest
	if m.hash() != r.Hash {
		return errors.New("a member sent the sums of another file")
	}
	s.advance(d, func() { d.manifest, d.draft = m, draft.Name() })
	buffer := make([]byte, chunkSize)
	for chunk := r.From; chunk < m.chunks(); chunk++ {
		offset, length := m.extent(chunk)
		data := buffer[:length]
		_ = conn.SetReadDeadline(time.Now().Add(patience))
		if _, err := io.ReadFull(conn, data); err != nil {
			return err
		}
		if !m.matches(chunk, data) {
			return errors.New("a member sent a damaged chunk")
		}
		if _, err := draft.WriteAt(data, offset); err != nil {
			return diskError{err}
		}
		s.advance(d, func() { d.chunks++ })
	}
	return nil
}
