package fetch

import (
	"net"
	"sync"
	"time"
)

// wire is a socket with a watchdog, which closes it after too long a silence or
// at a deadline. It lies below proxies, TLS and HTTP/2, so one timer for each
// connection gives every protocol and every step the same limits.
type wire struct {
	net.Conn
	silence time.Duration

	mu       sync.Mutex
	timer    *time.Timer
	deadline time.Time // zero while unwatched
	expired  bool
}

func (w *wire) Read(p []byte) (int, error) {
	n, err := w.Conn.Read(p)
	if n > 0 {
		w.mu.Lock()
		if left := time.Until(w.deadline); !w.deadline.IsZero() && left > 0 {
			w.timer.Reset(min(w.silence, left))
		}
		w.mu.Unlock()
	}
	return n, err
}

func (w *wire) watch(deadline time.Time) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deadline = deadline
	wait := min(w.silence, time.Until(deadline))
	if w.timer == nil {
		w.timer = time.AfterFunc(wait, w.expire)
	} else {
		w.timer.Reset(wait)
	}
}

// unwatch stops the watchdog, and reports whether that was in time.
func (w *wire) unwatch() bool {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.deadline = time.Time{}
	return w.timer.Stop() && !w.expired
}

// expectWithin shortens the present silence.
func (w *wire) expectWithin(wait time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	w.timer.Reset(min(wait, time.Until(w.deadline)))
}

// extend puts off the deadline, but to no more than most from now.
func (w *wire) extend(by, most time.Duration) {
	w.mu.Lock()
	defer w.mu.Unlock()
	left := min(time.Until(w.deadline)+by, most)
	w.deadline = time.Now().Add(left)
	w.timer.Reset(min(w.silence, left))
}

func (w *wire) timeLeft() time.Duration {
	w.mu.Lock()
	defer w.mu.Unlock()
	return time.Until(w.deadline)
}

func (w *wire) expire() {
	w.mu.Lock()
	w.expired = true
	w.mu.Unlock()
	w.Close()
}

// explain returns errTimeout if the watchdog closed the socket, else err.
func (w *wire) explain(err error) error {
	w.mu.Lock()
	defer w.mu.Unlock()
	if w.expired {
		return errTimeout
	}
	return err
}
