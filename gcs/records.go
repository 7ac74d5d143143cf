package gcs

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"hash/crc32"
	"math"

	"crawler/gcs/transport"

	bolt "go.etcd.io/bbolt"
	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// The format changed when groups got versions, so that older programs refuse the file.
const unversionedFormat, fileFormat = 1, 2

// The snapshot has a bucket of its own so that other writes do not copy it.
var (
	nodeBucket, snapshotBucket, logBucket  = []byte("node"), []byte("snapshot"), []byte("log")
	identityKey, hardStateKey, snapshotKey = []byte("papers"), []byte("raft"), []byte("latest")
)

// identity says whose folder this is.
type identity struct {
	Format   int
	Protocol string
	Group    string
	Node     NodeID
	Boot     uint64
	Runs     runs
	Clock    savedClock
	Ended    *transport.Refusal `json:",omitzero"` // why the node is no longer a member
}

func (p identity) forNextRun(earlier runs) identity {
	p.Runs = earlier.next()
	p.Boot = p.Runs.last()
	return p
}

// change is a write to the group file. Any part may be missing.
type change struct {
	identity *identity
	snapshot *pb.Snapshot // replaces the entries up to its index
	clearLog bool         // and those after it too
	entries  []*pb.Entry  // replace those from the first one's index on
	hard     *pb.HardState
}

func (im image) asChange() change {
	return change{snapshot: im.snapshot, clearLog: true, entries: im.entries, hard: im.hard}
}

func (c change) empty() bool {
	return c.identity == nil && c.snapshot == nil && len(c.entries) == 0 && c.hard == nil
}

func (c change) writeTo(tx *bolt.Tx) error {
	node, err1 := tx.CreateBucketIfNotExists(nodeBucket)
	snapshots, err2 := tx.CreateBucketIfNotExists(snapshotBucket)
	log, err3 := tx.CreateBucketIfNotExists(logBucket)
	err := errors.Join(err1, err2, err3)
	if err != nil {
		return err
	}
	if c.identity != nil {
		err = errors.Join(err, node.Put(identityKey, addChecksum(mustJSON(c.identity))))
	}
	if c.hard != nil {
		err = errors.Join(err, putMessage(node, hardStateKey, c.hard))
	}
	if c.snapshot != nil {
		through := c.snapshot.GetMetadata().GetIndex()
		if c.clearLog {
			through = math.MaxUint64
		}
		err = errors.Join(err, putMessage(snapshots, snapshotKey, c.snapshot), deleteEntries(log, 0, through))
	}
	if len(c.entries) > 0 {
		err = errors.Join(err, deleteEntries(log, c.entries[0].GetIndex(), math.MaxUint64))
	}
	for _, e := range c.entries {
		err = errors.Join(err, putMessage(log, entryKey(e.GetIndex()), e))
	}
	return err
}

func entryKey(index uint64) []byte { return binary.BigEndian.AppendUint64(nil, index) }

func deleteEntries(log *bolt.Bucket, from, through uint64) error {
	var doomed []uint64 // a cursor skips keys if they are deleted under it
	cursor := log.Cursor()
	for key, _ := cursor.Seek(entryKey(from)); key != nil && binary.BigEndian.Uint64(key) <= through; key, _ = cursor.Next() {
		doomed = append(doomed, binary.BigEndian.Uint64(key))
	}
	for _, index := range doomed {
		if err := log.Delete(entryKey(index)); err != nil {
			return err
		}
	}
	return nil
}

func readIdentity(tx *bolt.Tx) (p identity, err error) {
	if first, _ := tx.Cursor().First(); first == nil {
		return p, ErrNoGroup
	}
	if tx.Bucket(nodeBucket) == nil || tx.Bucket(snapshotBucket) == nil || tx.Bucket(logBucket) == nil {
		return p, errors.New("it holds other data")
	}
	data, err := stripChecksum(tx.Bucket(nodeBucket).Get(identityKey))
	if err == nil {
		err = json.Unmarshal(data, &p)
	}
	if err == nil && p.Format != fileFormat && p.Format != unversionedFormat {
		err = fmt.Errorf("%w: %s has format %d and this program reads format %d; use the version that wrote it",
			ErrProtocol, tx.DB().Path(), p.Format, fileFormat)
	}
	return p, err
}

func readRecords(tx *bolt.Tx) (identity, image, error) {
	im := image{snapshot: &pb.Snapshot{}, hard: &pb.HardState{}}
	p, err := readIdentity(tx)
	if err != nil {
		return p, im, err
	}
	err = errors.Join(
		getMessage(tx.Bucket(snapshotBucket).Get(snapshotKey), im.snapshot),
		getMessage(tx.Bucket(nodeBucket).Get(hardStateKey), im.hard))
	if err != nil {
		return p, im, err
	}
	err = tx.Bucket(logBucket).ForEach(func(_, value []byte) error {
		e := &pb.Entry{}
		if err := getMessage(value, e); err != nil {
			return err
		}
		if last, _ := im.last(); e.GetIndex() != last+1 {
			return errors.New("its log has a gap")
		}
		im.entries = append(im.entries, e)
		return nil
	})
	last, _ := im.last()
	if commit := im.hard.GetCommit(); err == nil && (commit > last || commit < im.snapshot.GetMetadata().GetIndex()) {
		err = errors.New("its log is incomplete")
	}
	return p, im, err
}

func putMessage(b *bolt.Bucket, key []byte, m proto.Message) error {
	data, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	return b.Put(key, addChecksum(data))
}

func getMessage(value []byte, m proto.Message) error {
	data, err := stripChecksum(value)
	if err != nil {
		return err
	}
	return proto.Unmarshal(data, m)
}

// addChecksum appends a checksum, as bbolt has none for values.
func addChecksum(data []byte) []byte {
	return binary.BigEndian.AppendUint32(data, crc32.ChecksumIEEE(data))
}

func stripChecksum(value []byte) ([]byte, error) {
	end := len(value) - crc32.Size
	if end < 0 || binary.BigEndian.Uint32(value[end:]) != crc32.ChecksumIEEE(value[:end]) {
		return nil, errors.New("a record fails its checksum")
	}
	return value[:end], nil
}
