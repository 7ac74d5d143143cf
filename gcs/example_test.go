package gcs_test

import (
	"context"
	"fmt"
	"log"
	"net"
	"os"
	"sync"

	"crawler/gcs"
)

// journal is an application: a text to which every message is appended.
type journal struct {
	mu   sync.Mutex
	text string
}

func (j *journal) Deliver(_ gcs.NodeID, message []byte) {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.text += string(message)
}

func (j *journal) ViewChanged(gcs.View) {}

func (j *journal) Snapshot() []byte {
	j.mu.Lock()
	defer j.mu.Unlock()
	return []byte(j.text)
}

func (j *journal) Restore(state []byte, _ gcs.View) error {
	j.mu.Lock()
	defer j.mu.Unlock()
	j.text = string(state)
	return nil
}

func Example() {
	check := func(err error) {
		if err != nil {
			log.Fatal(err)
		}
	}
	ctx, token := context.Background(), gcs.NewToken()
	dir, err := os.MkdirTemp("", "gcs")
	check(err)
	defer os.RemoveAll(dir)
	options := func(name string) gcs.Options {
		listener, err := net.Listen("tcp", "127.0.0.1:0")
		check(err)
		return gcs.Options{Dir: dir + "/" + name, Token: token, Name: name, Listener: listener}
	}

	ada, err := gcs.Create(options("ada"), &journal{})
	check(err)
	check(ada.Multicast(ctx, []byte("Hello, ")))

	// A joiner gets the state so far, and then the messages after it.
	var seenByBob journal
	bob, err := gcs.Join(ctx, options("bob"), []string{ada.Self().Address}, &seenByBob)
	check(err)
	defer bob.Close()
	check(bob.Multicast(ctx, []byte("group.")))
	fmt.Println(string(seenByBob.Snapshot()))

	// The founder can go: it hands the group over first.
	check(ada.Leave(ctx))
	for _, m := range bob.View().Members {
		fmt.Println(m.Name, "is", m.State)
	}
	// Output:
	// Hello, group.
	// bob is up
}
