package bulk

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"errors"
	"io"
	"net"
	"os"
	"time"

	"crawler/gcs"
)

const (
	service        = "gcs.bulk"
	maxMessageSize = 64 << 20 // holds the sums of a file of 380 GB
	writeTimeout   = time.Minute
)

// request opens a stream. A node that lacks the file gets it through the Tree, and
// declines if there is none.
type request struct {
	Hash     Hash
	Tree     tree
	Announce bool // reply once you have the file, and send nothing
	From     int  // the first chunk to send
}

// reply is followed by the chunks that were asked for.
type reply struct {
	Error    string
	Manifest manifest
}

func writeMessage(w io.Writer, message any) error {
	data, err := json.Marshal(message)
	if err == nil {
		_, err = w.Write(append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...))
	}
	return err
}

func readMessage(r io.Reader, message any) error {
	var size uint32
	if err := binary.Read(r, binary.BigEndian, &size); err != nil {
		return err
	}
	data, err := io.ReadAll(io.LimitReader(r, int64(min(size, maxMessageSize))))
	if err != nil {
		return err
	}
	return json.Unmarshal(data, message)
}

// declined is a member's own account of why it failed.
type declined string

func (d declined) Error() string { return string(d) }

func readReply(r io.Reader) (answer reply, err error) {
	if err = readMessage(r, &answer); err == nil && answer.Error != "" {
		err = declined(answer.Error)
	}
	return answer, err
}

// call sends a request. The stream lasts until hangUp or the end of the context.
func (s *Store) call(ctx context.Context, to gcs.NodeID, r request) (conn net.Conn, hangUp func(), err error) {
	if conn, err = s.group.Dial(ctx, to, service); err != nil {
		return nil, nil, err
	}
	hangUp = tie(ctx, conn)
	if err := writeMessage(conn, r); err != nil {
		hangUp()
		return nil, nil, err
	}
	return conn, hangUp, nil
}

func tie(ctx context.Context, conn net.Conn) (hangUp func()) {
	stop := context.AfterFunc(ctx, func() { conn.Close() })
	return func() {
		stop()
		conn.Close()
	}
}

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
	if err := readMessage(conn, &r); err != nil {
		return err
	}
	s.workers.Go(func() {
		_, _ = conn.Read(make([]byte, 1)) // returns when the caller hangs up
		cancel()
	})
	decline := func(err error) error { return errors.Join(err, writeMessage(conn, reply{Error: err.Error()})) }
	if r.Announce {
		if err := s.obtain(ctx, r.Hash, r.Tree); err != nil {
			if ctx.Err() != nil {
				return err
			}
			return decline(err)
		}
		return writeMessage(conn, reply{})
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
	if err := writeMessage(conn, reply{Manifest: p.manifest}); err != nil {
		return err
	}
	buffer := make([]byte, chunkSize)
	for m, chunk := p.manifest, max(0, r.From); chunk < m.chunks(); chunk++ {
		if p, err = reach(chunk + 1); err != nil {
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
		if file, err = os.Open(Path(s.dir, h)); err != nil {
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
