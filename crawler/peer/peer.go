// Package peer makes HTTP calls to other members, by their IDs, over the group's secured transport.
package peer

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"time"

	"crawler/gcs"
)

// Service is the name under which members and commands reach a node's HTTP server.
const Service = "http"

// Client calls members.
type Client struct{ transport *http.Transport }

// NewClient returns a client that connects with dial.
func NewClient(dial func(ctx context.Context, to gcs.NodeID) (net.Conn, error)) *Client {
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

// Refusal is an error that the other node gave, as opposed to one in reaching it.
type Refusal struct {
	Status  int    `json:"-"`
	Message string `json:"error"`
}

func (r *Refusal) Error() string { return r.Message }

// Refuse answers a request with an error. A Refusal keeps its status.
func Refuse(w http.ResponseWriter, err error) {
	refusal := &Refusal{Status: http.StatusConflict}
	errors.As(err, &refusal)
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(refusal.Status)
	_ = json.NewEncoder(w).Encode(Refusal{Message: err.Error()})
}

// Stream posts a body, and returns the answer to read and close.
func (c *Client) Stream(ctx context.Context, to gcs.NodeID, path string, body io.Reader) (io.ReadCloser, error) {
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, fmt.Sprintf("http://node-%d%s", to, path), body)
	if err != nil {
		return nil, err
	}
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
func (c *Client) Bytes(ctx context.Context, to gcs.NodeID, path string, in []byte) ([]byte, error) {
	answer, err := c.Stream(ctx, to, path, bytes.NewReader(in))
	if err != nil {
		return nil, err
	}
	defer answer.Close()
	return io.ReadAll(answer)
}

// Call posts in as JSON, and reads the answer into out.
func (c *Client) Call(ctx context.Context, to gcs.NodeID, path string, in, out any) error {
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

// maxRequest bounds a JSON request. The largest are settings, with their cookies and certificates.
const maxRequest = 16 << 20

// Handler serves a function that Call reaches. An empty body stands for the zero In.
func Handler[In, Out any](serve func(context.Context, In) (Out, error)) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		var in In
		if err := Decode(w, r, &in); err != nil {
			Refuse(w, err)
			return
		}
		out, err := serve(r.Context(), in)
		if err != nil {
			Refuse(w, err)
			return
		}
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(out)
	}
}

// Decode reads a request's JSON body, if it has one.
func Decode(w http.ResponseWriter, r *http.Request, in any) error {
	// Reading to the end lets the server notice when the caller goes away.
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequest))
	if err == nil && len(body) > 0 {
		decoder := json.NewDecoder(bytes.NewReader(body))
		decoder.DisallowUnknownFields()
		err = decoder.Decode(in)
	}
	if err != nil {
		return &Refusal{http.StatusBadRequest, "the request is not the JSON that this call takes: " + err.Error()}
	}
	return nil
}
