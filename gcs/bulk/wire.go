package bulk

import (
	"context"
	"io"
	"net"

	"crawler/gcs"
	"crawler/gcs/internal/frame"
)

const service = "gcs.bulk"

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

// declined is a member's own account of why it failed.
type declined string

func (d declined) Error() string { return string(d) }

func readReply(r io.Reader) (answer reply, err error) {
	err = frame.ReadJSON(r, &answer)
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
	if err := frame.WriteJSON(conn, r); err != nil {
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
