package memnet

import (
	"bytes"
	"context"
	"errors"
	"io"
	"math/rand/v2"
	"net"
	"os"
	"testing"
	"testing/synctest"
	"time"
)

const near, far = "10.0.0.1", "10.0.0.2"

func connected(t *testing.T, test func(t *testing.T, n *Network, client, server net.Conn)) {
	synctest.Test(t, func(t *testing.T) {
		n := New(1)
		listener, err := n.Host(far).Listen(":0")
		if err != nil {
			t.Fatal(err)
		}
		client, err := n.Host(near).Dial(t.Context(), listener.Addr().String())
		if err != nil {
			t.Fatal(err)
		}
		server, err := listener.Accept()
		if err != nil || server.RemoteAddr().String() != client.LocalAddr().String() {
			t.Fatal(server, err)
		}
		test(t, n, client, server)
	})
}

func TestBytesArriveInOrderThenEOF(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, client, server net.Conn) {
		n.SetDelay(10*time.Millisecond, 50*time.Millisecond)
		data := make([]byte, 3*bufferSize)
		_, _ = rand.NewChaCha8([32]byte{}).Read(data)
		go func() {
			defer client.Close()
			_, _ = io.Copy(client, io.LimitReader(bytes.NewReader(data), int64(len(data))))
		}()
		start := time.Now()
		got, err := io.ReadAll(server)
		if err != nil || !bytes.Equal(got, data) || time.Since(start) < 30*time.Millisecond || n.Host(near).Sent() != int64(len(data)) {
			t.Errorf("read %d bytes in %v: %v", len(got), time.Since(start), err)
		}
		if _, err := server.Write([]byte("x")); !errors.Is(err, errReset) {
			t.Errorf("writing to a closed peer: %v", err)
		}
	})
}

func TestCutHoldsOneDirectionUntilHealed(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, client, server net.Conn) {
		n.Cut(near, far)
		_, _ = client.Write([]byte("a"))
		_, _ = server.Write([]byte("b"))
		buffer := make([]byte, 1)
		if _, err := client.Read(buffer); err != nil {
			t.Errorf("the open direction: %v", err)
		}
		_ = server.SetReadDeadline(time.Now().Add(time.Second))
		if _, err := server.Read(buffer); !errors.Is(err, os.ErrDeadlineExceeded) {
			t.Errorf("the cut direction: %v", err)
		}
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		if _, err := n.Host(far).Dial(ctx, near+":1"); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("dialling across the cut: %v", err)
		}
		_ = server.SetDeadline(time.Time{})
		time.AfterFunc(time.Second, n.Heal)
		if _, err := server.Read(buffer); err != nil || buffer[0] != 'a' {
			t.Errorf("after healing: %q, %v", buffer, err)
		}
		if _, err := n.Host(far).Dial(t.Context(), near+":1"); !errors.Is(err, errRefused) {
			t.Errorf("dialling a closed port: %v", err)
		}
	})
}

func TestBreakWakesReadersAndWriters(t *testing.T) {
	connected(t, func(t *testing.T, n *Network, client, _ net.Conn) {
		results := make(chan error)
		go func() { _, err := client.Read(make([]byte, 1)); results <- err }()
		go func() { _, err := client.Write(make([]byte, 2*bufferSize)); results <- err }()
		synctest.Wait()
		n.Break(far)
		for range 2 {
			if err := <-results; !errors.Is(err, errReset) {
				t.Error(err)
			}
		}
	})
}
