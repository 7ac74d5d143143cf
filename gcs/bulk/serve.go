package bulk

import (
	"context"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"crawler/gcs/internal/frame"
)

const writeTimeout = time.Minute

func (s *Store) accept(listener net.Listener) {
	for {
		conn, err := listener.Accept()
		if err != nil {
			return
		}
		s.workers.Go(func() {
			if err := s.serve(conn); err != nil {
				s.log.Debug("sending a file failed", "to", conn.RemoteAddr(), "error", err)
			}
		})
	}
}

func (s *Store) serve(conn net.Conn) error {
	ctx, cancel := context.WithCancel(s.ctx)
	defer cancel()
	defer tie(ctx, conn)()
	var r request
	if err := frame.ReadJSON(conn, &r); err != nil {
		return err
	}
	s.workers.Go(func() {
		_, _ = conn.Read(make([]byte, 1)) // returns when the caller hangs up
		cancel()
	})
	decline := func(err error) error { return errors.Join(err, frame.WriteJSON(conn, reply{Error: err.Error()})) }
	if r.Announce {
		if err := s.obtain(ctx, r.Hash, r.Tree); err != nil {
			if ctx.Err() != nil {
				return err
			}
			return decline(err)
		}
		return frame.WriteJSON(conn, reply{})
	}

	// reach waits until so many chunks can be read.
	reach := func(int) (progress, error) { return progress{finished: true}, nil }
	if !s.has(r.Hash) {
		if r.Hash.check() != nil || len(r.Tree) == 0 {
			return decline(errors.New("the members that were asked do not have it"))
		}
		d, release := s.joinDownload(r.Hash, r.Tree)
		defer release()
		reach = func(chunks int) (progress, error) {
			return s.await(ctx, d, func(p progress) bool { return p.manifest != nil && p.chunks >= chunks })
		}
	}
	p, err := reach(0)
	if err == nil && p.finished {
		p.manifest, err = s.manifest(r.Hash)
	}
	if err != nil {
		return decline(err)
	}
	if err := frame.WriteJSON(conn, reply{Manifest: p.manifest}); err != nil {
		return err
	}
	buffer := make([]byte, chunkSize)
	for m, chunk := p.manifest, max(0, r.From); chunk < m.chunks(); chunk++ {
		p, err = reach(chunk + 1)
		if err != nil {
			return err
		}
		data, err := s.readChunk(r.Hash, m, p.draft, chunk, buffer)
		if err != nil {
			return err
		}
		_ = conn.SetWriteDeadline(time.Now().Add(writeTimeout)) // a broken connection fails the write
		if _, err := conn.Write(data); err != nil {
			return err
		}
	}
	return nil
}

// readChunk reads from the draft, or from the finished file that it has become.
// It keeps neither open, which on Windows would stand in the way of renaming.
func (s *Store) readChunk(h Hash, m manifest, draft string, chunk int, buffer []byte) ([]byte, error) {
	file, err := os.Open(draft)
	if err != nil {
		file, err = os.Open(Path(s.dir, h))
		if err != nil {
			return nil, err
		}
	}
	offset, length := m.extent(chunk)
	n, err := file.ReadAt(buffer[:length], offset)
	file.Close()
	if (err == nil || errors.Is(err, io.EOF)) && !m.matches(chunk, buffer[:n]) {
		err = s.damaged(h)
	}
	return buffer[:n], err
}
