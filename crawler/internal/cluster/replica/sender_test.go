package replica

import (
	"bufio"
	"context"
	"io"
	"log/slog"
	"net"
	"testing"
	"testing/synctest"
	"time"

	"crawler/gcs/memnet"
	"crawler/scheduler/placement"
	"crawler/scheduler/weburl"
	"crawler/storage"
	"crawler/storage/codec"
)

// welcomeAndFallSilent answers a greeting, and then only reads.
func welcomeAndFallSilent(conn net.Conn) {
	frames := frameReader{in: bufio.NewReader(conn)}
	if f, _, err := frames.next(); err == nil {
		var reply codec.Writer
		frame{welcome, f.slot, f.stream, 0}.write(&reply)
		_, _ = conn.Write(reply.B)
		_, _ = io.Copy(io.Discard, conn)
	}
}

func TestAFollowerThatFallsSilentAfterARestIsNoticed(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		const owner, follower = 1, 2
		store, err := storage.Open(t.TempDir(), storage.Options{NoSync: true})
		if err != nil {
			t.Fatal(err)
		}
		defer store.Close()
		listener, err := memnet.New(1).Host("10.0.0.1").Listen("10.0.0.1:7447")
		if err != nil {
			t.Fatal(err)
		}
		unreachable := storage.NewSignal()
		r := Start(Options{Self: owner, Store: store, Listener: listener, Logger: slog.New(slog.DiscardHandler),
			Unreachable: func(placement.NodeID) { unreachable.Wake() },
			Dial: func(context.Context, placement.NodeID) (net.Conn, error) {
				near, far := net.Pipe()
				go welcomeAndFallSilent(far)
				return near, nil
			}})
		defer r.Close()
		r.Update(&placement.Table{{Epoch: 1, Owner: owner, Backups: []placement.NodeID{follower}}}, nil, 1, weburl.Only(0))
		reportedWithin := func(d time.Duration) bool {
			select {
			case <-unreachable.C:
				return true
			case <-time.After(d):
				return false
			}
		}
		if reportedWithin(time.Minute) {
			t.Fatal("a follower that owes nothing was reported")
		}
		store.Log(0).Append(1, &storage.Change{})
		if !reportedWithin(patience + time.Second) {
			t.Error("a follower that does not acknowledge a record was not reported")
		}
	})
}
