package api

import (
	"bufio"
	"cmp"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"

	"crawler/crawler/internal/peer"
	"crawler/gcs/transport"
)

// route leads to one group, through the first of its addresses that answers.
type route struct {
	network  transport.Network
	token    string
	versions transport.Versions

	mu        sync.Mutex
	addresses []string
	group     string // as the first node that was reached gave it
}

func (r *route) add(addresses []string) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.addresses = slices.Concat(r.addresses, addresses)
}

func (r *route) dial(ctx context.Context, _ transport.NodeID) (_ net.Conn, first error) {
	r.mu.Lock()
	addresses := r.addresses
	r.mu.Unlock()
	for _, address := range addresses {
		conn, err := transport.Dial(ctx, r.network, address, r.token, peer.Service, r.versions)
		if err == nil {
			err = r.checkGroup(ctx, conn, address)
			if err == nil {
				return conn, nil
			}
			_ = conn.Close()
		}
		first = cmp.Or(first, err)
	}
	return nil, first
}

// checkGroup refuses a node of another crawl that has taken a member's port.
// The token does not keep it out, as all of a user's crawls share one.
func (r *route) checkGroup(ctx context.Context, conn net.Conn, address string) error {
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	request, _ := http.NewRequest(http.MethodPost, "http://node/api/group", nil) // the URL is sound
	if err := request.Write(conn); err != nil {
		return err
	}
	response, err := http.ReadResponse(bufio.NewReader(conn), request)
	if err != nil {
		return err
	}
	defer response.Body.Close()
	group, err := io.ReadAll(response.Body)
	if err != nil {
		return err
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.group = cmp.Or(r.group, string(group))
	if r.group != string(group) {
		return fmt.Errorf("the node at %s has gone, and one of another crawl has its address", address)
	}
	return nil
}
