package gcs

import (
	"encoding/json"
	"fmt"
	"io"

	"crawler/gcs/internal/frame"

	pb "go.etcd.io/raft/v3/raftpb"
	"google.golang.org/protobuf/proto"
)

func writeRaft(w io.Writer, m *pb.Message) error {
	data, err := proto.Marshal(m)
	if err != nil {
		return err
	}
	return frame.Write(w, frame.Raft, data)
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
		return frame.Write(w, frame.Renewal, mustJSON(p.renewal))
	case p.grant != nil:
		return frame.Write(w, frame.Grant, mustJSON(p.grant))
	}
	return frame.Write(w, frame.Ping, nil)
}

func readPacket(r io.Reader) (p packet, err error) {
	kind, data, err := frame.Read(r)
	if err != nil {
		return p, err
	}
	switch kind {
	case frame.Raft:
		p.raft = &pb.Message{}
		err = proto.Unmarshal(data, p.raft)
	case frame.Renewal:
		err = json.Unmarshal(data, &p.renewal)
	case frame.Grant:
		err = json.Unmarshal(data, &p.grant)
	case frame.Ping:
	default:
		err = fmt.Errorf("unknown frame kind %d", kind)
	}
	return p, err
}
