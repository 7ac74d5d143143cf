package gcs

import (
	"errors"
	"strings"
	"testing"
	"time"
)

func (n *testNode) knowing(v Versions) *testNode {
	n.adjust = func(o *Options) { o.Versions = v }
	return n
}

func TestTheVersionRisesWithTheLastMember(t *testing.T) {
	old, next := Versions{Min: 2, Max: 2}, Versions{Min: 2, Max: 3}
	inBubble(t, 1, func(c *cluster) {
		nodes := []*testNode{c.newNode().knowing(old), c.newNode().knowing(old), c.newNode().knowing(old)}
		c.must(errors.Join(nodes[0].create(), nodes[1].join(c.t.Context(), nodes[0]), nodes[2].join(c.t.Context(), nodes[0])))
		c.wantError(c.newNode().knowing(Versions{Min: 3, Max: 4}).join(c.t.Context(), nodes[0]), ErrVersion)
		c.stopAll(nodes[2]) // a member that is away counts too
		for _, n := range nodes[:2] {
			c.stopAll(n)
			c.must(n.knowing(next).resume())
			c.awaitView(nodes[:2]...)
		}
		if v := nodes[0].group().View(); v.Version != 2 || len(v.Behind(3)) != 1 || v.Behind(3)[0].Name != "n3" {
			t.Fatalf("with one member to go, the view is %+v", v)
		}
		c.wantError(nodes[2].knowing(Versions{Min: 3, Max: 3}).resume(), ErrVersion)
		c.must(nodes[2].knowing(next).resume())
		c.awaitView(nodes...)
		if v := nodes[0].group().View(); v.Version != 3 {
			t.Fatalf("the version is %d", v.Version)
		}

		c.wantError(c.newNode().knowing(old).join(c.t.Context(), nodes[0]), ErrVersion)
		c.wantError(c.newNode().knowing(Versions{}).join(c.t.Context(), nodes[0]), ErrVersion)
		c.stopAll(nodes[2])
		c.wantError(nodes[2].knowing(old).resume(), ErrVersion)
	})
}

// picky does not know messages that begin with "new".
type picky struct{ *recorder }

func (picky) Check(message []byte) error {
	if strings.HasPrefix(string(message), "new") {
		return errors.New("a new message")
	}
	return nil
}

func TestANodeHaltsOnWhatItDoesNotKnow(t *testing.T) {
	for name, send := range map[string]func(*cluster, *Group){
		"a message": func(c *cluster, g *Group) { c.must(g.Multicast(c.t.Context(), []byte("new"))) },
		"a command": func(c *cluster, g *Group) { _ = g.loop.request(c.t.Context(), command{Kind: "new"}) },
		"a field": func(c *cluster, g *Group) {
			c.must(g.loop.do(c.t.Context(), func(n *node) { _ = n.raft.Propose([]byte(`{"Kind":"message","New":1}` + "\n")) }))
		},
	} {
		t.Run(name, func(t *testing.T) {
			inBubble(t, 1, func(c *cluster) {
				a, b := c.form(1)[0], c.newNode()
				o := b.options()
				c.must(b.started(Join(c.t.Context(), o, []string{a.address()}, picky{b.app})))
				send(c, a.group())
				halting := map[bool]*testNode{true: b, false: a}[name == "a message"]
				c.wantHalt(halting, ErrVersion)
				time.Sleep(time.Second)
				o = halting.options()
				_, err := Resume(o, nil, picky{halting.app})
				c.wantError(err, ErrVersion)
			})
		})
	}
}
