package crawler_test

import (
	"io"
	"os"
	"path/filepath"
	"testing"
	"time"

	"crawler/crawler/api"
	"crawler/crawler/config"
	"crawler/crawler/internal/cluster/ledger"
	"crawler/crawler/internal/host/folder"
	"crawler/gcs"
)

// awaitEnd returns the error with which a node ends by itself.
func (c *cluster) awaitEnd(m *member) error {
	c.t.Helper()
	select {
	case <-m.Done():
	case <-time.After(time.Minute):
		c.t.Fatalf("%s is still running", m.name)
	}
	err := m.Err()
	m.Node = nil
	return err
}

func TestAJoinerMustAgreeWithTheSettings(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		_, err := c.join().Block(c.t.Context(), listOf("a.test", "b.test"))
		c.must(err)
		m, o := c.newMember()
		o.Changes = config.Changes{"delay": {"1s"}}
		c.wantError(c.start(m, o), "--delay is 1s here")
		for _, other := range []string{"a.test", ""} {
			o.Changes, o.BlockList = nil, listOf(other)
			c.wantError(c.start(m, o), "--blocklist differs from the group's")
		}
		unservable := o
		unservable.BlockList, unservable.Dashboard = nil, "127.0.0.1:99999"
		c.wantError(c.start(m, unservable), "cannot serve the dashboard")
		if seated := c.status().Members; len(seated) != 1 {
			c.t.Errorf("the refused joins left %d members", len(seated))
		}
		o.BlockList = listOf("# the same, spelled otherwise", "A.test", "||b.test^")
		c.must(c.start(m, o))
		c.settle()
	})
}

func TestAJoinerWaitsForTheFoundersBlocklist(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		founder, o := c.newMember()
		slow, w := io.Pipe()
		time.AfterFunc(time.Second, func() {
			_, err := io.WriteString(w, "a.test")
			w.CloseWithError(err)
		})
		o.BlockList = slow
		c.must(c.start(founder, o))
		joiner, o := c.newMember()
		o.BlockList = listOf("a.test")
		c.must(c.start(joiner, o))
	})
}

func TestANodeEndsIfItsBlocklistCannotTakeEffect(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		c.form(2)
		m, other := c.members[1], c.members[0]
		c.stop(m)
		c.must(os.RemoveAll(folder.Folder(other.dir).Lists())) // so it cannot store another
		for list, want := range map[string]string{"nonsense": "no line of the blocklist", "a.test": "sending a file to n1"} {
			o := c.options(m)
			o.BlockList = listOf(list)
			c.must(c.start(m, o))
			c.wantError(c.awaitEnd(m), want)
		}
	})
}

func TestAnEmptyTokenFileIsNotReplaced(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		if os.Getenv(folder.TokenVariable) != "" {
			c.t.Skip("the variable goes before the file")
		}
		m := c.join()
		c.stop(m)
		c.must(os.WriteFile(filepath.Join(m.dir, "token"), nil, 0o600))
		o := c.options(m)
		o.Token = ""
		c.wantError(c.start(m, o), "holds no token")
	})
}

func TestARestartDoesNotUndoASet(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		m := c.join()
		_, err := m.Set(c.t.Context(), api.SetRequest{Changes: config.Changes{"delay": {"2s"}}})
		c.must(err)
		for _, step := range []struct{ given, want string }{{scenarioGap.String(), "2s"}, {"3s", "3s"}} {
			c.stop(m)
			o := c.options(m)
			o.Changes = config.Changes{"delay": {step.given}}
			c.must(c.start(m, o))
			<-m.Ready()
			if c.status().Settings["delay"] != step.want {
				c.t.Errorf("started with %s, the delay is %s, want %s", step.given, c.status().Settings["delay"], step.want)
			}
		}
	})
}

func TestAResumeWithTheSameSeedsAddsNothing(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		c.network.SetDelay(time.Millisecond, time.Millisecond) // so that the scope is loaded before the seeds are read
		c.form(2)
		m := c.members[0]
		c.stop(m)
		o := c.options(m)
		o.SeedList = listOf(c.seeds...)
		c.must(c.start(m, o))
		<-m.Ready()
		c.stop(m)
		kept := ledger.New(config.Defaults())
		_, _, err := gcs.Inspect(m.dir, kept)
		if lists := kept.State().Seeds; err != nil || len(lists) != 1 {
			c.t.Errorf("the group has the seed lists %v: %v", lists, err)
		}
	})
}

func TestStopAllReachesANodeOutOfTheView(t *testing.T) {
	scenario(t, nil, func(c *cluster) {
		c.form(2)
		full, o := c.newMember()
		o.MinFree = 1 << 60
		c.must(c.start(full, o))
		c.await("it to be put out", func(s api.Status) bool { return len(s.Members) == 3 && s.Members[2].State == "down" })
		_, err := c.members[0].Stop(c.t.Context(), api.MemberRequest{All: true})
		c.must(err)
		for _, m := range c.members {
			c.must(c.awaitEnd(m))
		}
	})
}
