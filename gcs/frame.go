package gcs

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"fmt"
	"io"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

// A frame is a kind, a 32-bit length and that many bytes.
type frameKind byte

const (
	frameJSON frameKind = iota + 1
	frameRaft
	frameRenewal
	frameGrant
	framePing

	frameHeaderSize = 5
	maxFrameSize    = 1 << 30
)

func frameTooLarge(size int64) error {
	return fmt.Errorf("a frame of %d bytes is over the limit of %d", size, maxFrameSize)
}

func writeFrame(w io.Writer, kind frameKind, data []byte) error {
	if len(data) > maxFrameSize {
		return frameTooLarge(int64(len(data)))
	}
	frame := append(make([]byte, 0, frameHeaderSize+len(data)), byte(kind))
	frame = binary.BigEndian.AppendUint32(frame, uint32(len(data)))
	_, err := w.Write(append(frame, data...))
	return err
}

// readFrame reads no further than the frame's end, and allocates in step with
// what arrives rather than with what the header claims.
func readFrame(r io.Reader) (frameKind, []byte, error) {
	var header [frameHeaderSize]byte
	if _, err := io.ReadFull(r, header[:]); err != nil {
		return 0, nil, err
	}
	size := int64(binary.BigEndian.Uint32(header[1:]))
	if size > maxFrameSize {
		return 0, nil, frameTooLarge(size)
	}
	var data bytes.Buffer
	data.Grow(int(min(size, 1<<20)) + bytes.MinRead)
	_, err := io.CopyN(&data, r, size)
	return frameKind(header[0]), data.Bytes(), err
}

func writeRaft(w io.Writer, m *pb.Message) error {
	data, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	return writeFrame(w, frameRaft, data)
}

func writeJSON(w io.Writer, v any) error { return writeFrame(w, frameJSON, mustJSON(v)) }

func readJSON(r io.Reader, v any) error {
	_, data, err := readFrame(r)
	if err != nil {
		return err
	}
	return json.Unmarshal(data, v)
}

// packet is what links carry. At most one field is set; none makes it a ping.
type packet struct {
	raft    *pb.Message
	renewal *renewal
	grant   *grant
}

func writePacket(w io.Writer, p packet) error {
	switch {
	case p.raft != nil:
		return writeRaft(w, p.raft)
	case p.renewal != nil:
		return writeFrame(w, frameRenewal, mustJSON(p.renewal))
	case p.grant != nil:
		return writeFrame(w, frameGrant, mustJSON(p.grant))
	}
	return writeFrame(w, framePing, nil)
}

func readPacket(r io.Reader) (p packet, err error) {
	kind, data, err := readFrame(r)
	if err != nil {
		return p, err
	}
	switch kind {
	case frameRaft:
		p.raft = &pb.Message{}
		err = proto.Unmarshal(data, p.raft)
	case frameRenewal:
		err = json.Unmarshal(data, &p.renewal)
	case frameGrant:
		err = json.Unmarshal(data, &p.grant)
	case framePing:
	default:
		err = fmt.Errorf("unknown frame kind %d", kind)
	}
	return p, err
}
