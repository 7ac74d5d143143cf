package gcs

import (
	"bytes"
	"crypto/ed25519"
	"crypto/tls"
	"crypto/x509"
	"io"
	"math/big"
	"math/rand/v2"
	"net"
	"testing"
	"time"

	"crawler/gcs/internal/frame"
	"crawler/gcs/transport"

	pb "go.etcd.io/raft/v3/raftpb"
)

func TestStreams(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(2)
		a, b, client := nodes[0], nodes[1], c.net.Host("10.0.1.1")
		go func() {
			time.Sleep(time.Second) // the first caller is early
			for listener := a.group().Listen("hello"); ; {
				conn, err := listener.Accept()
				if err != nil {
					return
				}
				_, _ = conn.Write([]byte("hi"))
				conn.Close()
			}
		}()
		expectHi := func(conn net.Conn, err error) {
			c.must(err)
			defer conn.Close()
			if got, err := io.ReadAll(conn); string(got) != "hi" || err != nil {
				c.t.Errorf("read %q, %v", got, err)
			}
		}
		expectHi(b.group().Dial(c.t.Context(), a.id(), "hello"))
		expectHi(a.group().Dial(c.t.Context(), a.id(), "hello"))
		expectHi(transport.Dial(c.t.Context(), client, a.address(), testToken, "hello", Versions{}))

		_, err := transport.Dial(c.t.Context(), client, a.address(), "guess", "hello", Versions{})
		c.wantError(err, ErrWrongToken)
		if _, err := b.group().Dial(c.t.Context(), a.id(), "other"); err == nil {
			c.t.Error("reached a service that is not offered")
		}

		// A node of another group with the same token takes over the address.
		a.crash()
		c.otherGroup(a.ip).group().Listen("hello")
		if _, err := b.group().Dial(c.t.Context(), a.id(), "hello"); err == nil {
			c.t.Error("reached the wrong node")
		}
	})
}

func TestStrangersHarmNothing(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		nodes := c.form(2)
		check := c.keepLeases(nodes...)
		dial := func() net.Conn {
			conn, err := c.net.Host("10.0.1.1").Dial(c.t.Context(), nodes[0].address())
			c.must(err)
			return conn
		}
		junk := make([]byte, 5000)
		_, _ = rand.NewChaCha8([32]byte{}).Read(junk)
		for _, data := range [][]byte{junk, []byte("GET / HTTP/1.1\r\n\r\n"), {22, 3, 1, 0x40, 0}} {
			conn := dial()
			_, _ = conn.Write(data)
			_, _ = io.Copy(io.Discard, conn) // the node hangs up
		}

		// A client that does not check the node's key is still checked itself.
		public, private, err := ed25519.GenerateKey(nil)
		c.must(err)
		template := &x509.Certificate{SerialNumber: big.NewInt(1)}
		certificate, err := x509.CreateCertificate(nil, template, template, public, private)
		c.must(err)
		conn := tls.Client(dial(), &tls.Config{
			InsecureSkipVerify: true, NextProtos: []string{"gcs"},
			Certificates: []tls.Certificate{{Certificate: [][]byte{certificate}, PrivateKey: private}},
		})
		_ = frame.WriteJSON(conn, greeting{Header: transport.Header{Wire: transport.WireVersion, Service: serviceJoin}, Protocol: "1", Node: 1})
		if frame.ReadJSON(conn, &greeting{}) == nil {
			c.t.Error("a client without the token was answered")
		}

		for range 2 * maxHandshakes {
			dial()
		}
		c.must(c.newNode().join(c.t.Context(), nodes[0]))
		check()
	})
}

func TestWildcardListenerFindsItsAddress(t *testing.T) {
	inBubble(t, 1, func(c *cluster) {
		a, b := c.newNode(), c.newNode()
		a.adjust = func(o *Options) { o.Advertise = "0.0.0.0" }
		b.adjust = a.adjust
		c.must(a.create())
		c.must(b.join(c.t.Context(), a))
		c.awaitView(a, b)
		if m := a.group().View().Members; m[0].Address != a.address() || m[1].Address != b.address() {
			c.t.Errorf("the members are %+v", m)
		}
	})
}

func FuzzReadPacket(f *testing.F) {
	for _, p := range []packet{{}, {raft: &pb.Message{Term: new(uint64(3))}}, {renewal: &renewal{Unfit: "x"}}, {grant: &grant{Boot: 1, Seq: 2, Index: 3}}} {
		var packed bytes.Buffer
		if err := writePacket(&packed, p); err != nil {
			f.Fatal(err)
		}
		f.Add(packed.Bytes())
	}
	f.Fuzz(func(t *testing.T, data []byte) {
		p, err := readPacket(bytes.NewReader(data))
		if err != nil {
			return
		}
		var first, second bytes.Buffer
		err = writePacket(&first, p)
		if err == nil {
			p, err = readPacket(bytes.NewReader(first.Bytes()))
		}
		if err != nil || writePacket(&second, p) != nil || !bytes.Equal(first.Bytes(), second.Bytes()) {
			t.Errorf("%q came back as %q, %v", first.Bytes(), second.Bytes(), err)
		}
	})
}
