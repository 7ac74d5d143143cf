// Package peer makes HTTP calls to other members, by their IDs, over the group's secured transport.
//
// An error is a [Refusal] exactly if the member answered, so callers can tell a "no" from a node that is gone.
package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"crawler/gcs/transport"
)

// Service is the name under which members and commands reach a node's HTTP server.
const Service = "http"

// Client calls members.
type Client struct{ transport *http.Transport }

// NewClient returns a client that connects with dial.
func NewClient(dial func(ctx context.Context, to transport.NodeID) (net.Conn, error)) *Client {
	return &Client{&http.Transport{
		DisableCompression:  true,
		IdleConnTimeout:     time.Minute,
		MaxIdleConnsPerHost: 8,
		DialContext: func(ctx context.Context, _, address string) (net.Conn, error) {
			id, err := strconv.ParseUint(strings.TrimSuffix(strings.TrimPrefix(address, "node-"), ":80"), 10, 64)
			if err != nil {
				return nil, err
			}
			ctx, cancel := context.WithTimeout(ctx, 4*time.Second)
			defer cancel()
			return dial(ctx, id)
		},
	}}
}

// Close closes idle connections.
func (c *Client) Close() { c.transport.CloseIdleConnections() }

// Stream posts a body, and returns the answer to read and close.
func (c *Client) Stream(ctx context.Context, to transport.NodeID, path string, body io.Reader) (io.ReadCloser, error) {
	return c.Post(ctx, to, path, nil, body)
}

// Post is Stream with request headers.
func (c *Client) Post(ctx context.Context, to transport.NodeID, path string, header http.Header, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://node-%d%s", to, path), body)
	if err != nil {
		return nil, err
	}
	maps.Copy(request.Header, header)
	request.Header.Set("User-Agent", "")
	response, err := c.transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	if response.StatusCode == http.StatusOK {
		return response.Body, nil
	}
	defer response.Body.Close()
	refusal := &Refusal{response.StatusCode, response.Status}
	_ = json.NewDecoder(response.Body).Decode(refusal)
	return nil, refusal
}

// Bytes posts bytes, and returns the answer.
func (c *Client) Bytes(ctx context.Context, to transport.NodeID, path string, in []byte) ([]byte, error) {
	answer, err := c.Stream(ctx, to, path, bytes.NewReader(in))
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

// Call posts in as JSON, and reads the answer into out.
func (c *Client) Call(ctx context.Context, to transport.NodeID, path string, in, out any) error {
	request, err := json.Marshal(in)
	if err != nil {
		return err
	}
	answer, err := c.Bytes(ctx, to, path, request)
	if err != nil {
		return err
	}
	return json.Unmarshal(answer, out)
}
