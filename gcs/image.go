package gcs

import (
	"context"
	"io"
	"math"
	"slices"

	"crawler/gcs/internal/frame"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// image is a node's whole raft state.
type image struct {
	snapshot *pb.Snapshot
	entries  []*pb.Entry // all those after the snapshot
	hard     *pb.HardState
}

// imageAt returns the state of a node that knows nothing but a snapshot.
func imageAt(s *pb.Snapshot) image {
	meta := s.GetMetadata()
	return image{snapshot: s, hard: &pb.HardState{Term: new(meta.GetTerm()), Commit: new(meta.GetIndex())}}
}

func (im image) last() (index, term uint64) {
	if n := len(im.entries); n > 0 {
		return im.entries[n-1].GetIndex(), im.entries[n-1].GetTerm()
	}
	return im.snapshot.GetMetadata().GetIndex(), im.snapshot.GetMetadata().GetTerm()
}

// commitWith appends a command in a new term and declares the whole log committed.
func (im image) commitWith(c command) image {
	index, term := im.last()
	entry := &pb.Entry{Index: new(index + 1), Term: new(term + 1), Data: c.encode()}
	im.entries = append(im.entries[:len(im.entries):len(im.entries)], entry)
	im.hard = &pb.HardState{Term: new(term + 1), Commit: new(index + 1)}
	return im
}

func writeImage(w io.Writer, im image) error {
	return writeRaft(w, &pb.Message{Snapshot: im.snapshot, Entries: im.entries})
}

// readImage returns another node's log, committed up to its snapshot.
func readImage(r io.Reader) (image, error) {
	_, data, err := frame.Read(r)
	if err != nil {
		return image{}, err
	}
	var m pb.Message
	if err := proto.Unmarshal(data, &m); err != nil {
		return image{}, err
	}
	im := imageAt(m.GetSnapshot())
	im.entries = m.GetEntries()
	return im, nil
}

// image includes the entries that are not known to be committed, since a lost
// majority may have committed them.
func (n *node) image() image {
	im := imageAt(n.snapshot())
	if last, _ := n.log.LastIndex(); last > n.index {
		entries, _ := n.log.Entries(n.index+1, last+1, math.MaxUint64) // never compacted, as they are unapplied
		im.entries = slices.Clone(entries)
	}
	return im
}

func (d *dialer) fetchImage(ctx context.Context, address string) (image, greeting, error) {
	ctx, cancel := context.WithTimeout(ctx, exchangeTimeout)
	defer cancel()
	conn, peer, err := d.dialAddress(ctx, address, 0, serviceImage)
	if err != nil {
		return image{}, peer, err
	}
	defer hold(ctx, conn)()
	im, err := readImage(conn)
	return im, peer, err
}
