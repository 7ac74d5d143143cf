package bulk

import (
	"context"
	"encoding/binary"
	"encoding/json"
	"io"
	"net"

	"crawler/gcs"
)

const (
	service        = "gcs.bulk"
	maxMessageSize = 64 << 20 // holds the sums of a file of 380 GB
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
	err = readMessage(r, &answer)
	if err == nil && answer.Error != "" {
		err = declined(answer.Error)
	}
	return answer, err
}

// call sends a request. The stream lasts until hangUp or the end of the context.
func (s *Store) call(ctx context.Context, to gcs.NodeID, r request) (conn net.Conn, hangUp func(), err error) {
	conn, err = s.group.Dial(ctx, to, service)
	if err != nil {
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
