package render

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
)

// maxMessage has room for the largest DOM, with every character escaped.
const maxMessage = 7 * MaxDOM

var errGone = errors.New("its process has ended")

// object is the parameters of a command.
type object = map[string]any

// message is an answer or an event of the DevTools protocol.
type message struct {
	ID        int
	SessionID string
	Method    string
	Params    json.RawMessage
	Result    json.RawMessage
	Error     *struct{ Message string }
}

// devtools speaks the DevTools protocol over a pair of pipes: JSON messages, each ended by a zero byte.
// Pipes open no port for others to find, and the browser exits when they close.
type devtools struct {
	gone chan struct{} // closed when the browser no longer answers

	writing sync.Mutex
	to      io.Writer

	mu        sync.Mutex
	lastID    int
	calls     map[int]chan *message
	listeners map[string]func(*message) // by session; they must not wait for an answer
}

func newDevtools(to io.Writer) *devtools {
	return &devtools{to: to, gone: make(chan struct{}), calls: map[int]chan *message{}, listeners: map[string]func(*message){}}
}

// read hands out what the browser sends, until it ends.
func (d *devtools) read(from io.Reader) {
	defer close(d.gone)
	messages := bufio.NewReaderSize(from, 64<<10)
	for {
		text, err := nextMessage(messages)
		if err != nil {
			return
		}
		m := new(message)
		if json.Unmarshal(text, m) != nil { // a page has made it too long, and runs into its time limit
			continue
		}
		d.mu.Lock()
		call, listen := d.calls[m.ID], d.listeners[m.SessionID]
		d.mu.Unlock()
		if call != nil {
			call <- m
		} else if listen != nil && m.Method != "" {
			listen(m)
		}
	}
}

func nextMessage(r *bufio.Reader) (text []byte, err error) {
	for {
		part, err := r.ReadSlice(0)
		if len(text) < maxMessage {
			text = append(text, part...)
		}
		if err == nil {
			return text[:len(text)-1], nil
		} else if !errors.Is(err, bufio.ErrBufferFull) {
			return nil, err
		}
	}
}

// listen passes a session's events to a function, or with nil to none.
func (d *devtools) listen(session string, to func(*message)) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if to == nil {
		delete(d.listeners, session)
	} else {
		d.listeners[session] = to
	}
}

// send gives a command whose answer does not matter. The session of the browser itself is "".
func (d *devtools) send(session, method string, params object) { d.write(session, method, params, nil) }

func (d *devtools) write(session, method string, params object, answer chan *message) (id int) {
	d.mu.Lock()
	d.lastID++
	id = d.lastID
	if answer != nil {
		d.calls[id] = answer
	}
	d.mu.Unlock()
	text, _ := json.Marshal(struct { // the parameters are plain values
		ID        int    `json:"id"`
		SessionID string `json:"sessionId,omitempty"`
		Method    string `json:"method"`
		Params    object `json:"params,omitempty"`
	}{id, session, method, params})
	d.writing.Lock()
	defer d.writing.Unlock()
	_, _ = d.to.Write(append(text, 0)) // if the browser has gone, read finds out
	return id
}

// call gives a command, and decodes its answer into result, unless that is nil.
func (d *devtools) call(ctx context.Context, session, method string, params object, result any) error {
	answer := make(chan *message, 1)
	id := d.write(session, method, params, answer)
	defer func() {
		d.mu.Lock()
		defer d.mu.Unlock()
		delete(d.calls, id)
	}()
	select {
	case <-ctx.Done():
		return context.Cause(ctx)
	case <-d.gone:
		return errGone
	case m := <-answer:
		if m.Error != nil {
			return fmt.Errorf("%s: %s", method, m.Error.Message)
		}
		if result == nil {
			return nil
		}
		return json.Unmarshal(m.Result, result)
	}
}
