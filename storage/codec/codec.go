// Package codec writes and reads the fields that records and messages are made
// of. A Reader never panics and never allocates more than its input warrants,
// whatever bytes it is given.
package codec

import (
	"encoding/binary"
	"errors"
	"time"
)

// ErrMalformed means that the input ended early or held an impossible value.
var ErrMalformed = errors.New("malformed data")

// Writer appends fields to B.
type Writer struct{ B []byte }

// Uint writes a number.
func (w *Writer) Uint(v uint64) { w.B = binary.AppendUvarint(w.B, v) }

// Int writes a number that is seldom negative.
func (w *Writer) Int(v int) { w.Uint(uint64(v)) }

// Bool writes a flag.
func (w *Writer) Bool(v bool) {
	if v {
		w.Uint(1)
	} else {
		w.Uint(0)
	}
}

// Bytes writes b with its length.
func (w *Writer) Bytes(b []byte) { w.Int(len(b)); w.B = append(w.B, b...) }

// String writes s with its length.
func (w *Writer) String(s string) { w.Int(len(s)); w.B = append(w.B, s...) }

// After writes only the part of s that differs from previous.
func (w *Writer) After(previous, s string) {
	shared := SharedPrefix(previous, s)
	w.Int(shared)
	w.String(s[shared:])
}

// Time writes t to the microsecond.
func (w *Writer) Time(t time.Time) {
	if t.IsZero() {
		w.Uint(0)
	} else {
		w.Uint(uint64(t.UnixMicro()))
	}
}

// Duration writes d to the microsecond.
func (w *Writer) Duration(d time.Duration) { w.Uint(uint64(d.Microseconds())) }

// SharedPrefix counts the leading bytes that a and b have in common.
func SharedPrefix(a, b string) (i int) {
	n := min(len(a), len(b))
	for i+8 <= n && a[i:i+8] == b[i:i+8] {
		i += 8
	}
	for i < n && a[i] == b[i] {
		i++
	}
	return i
}

// Reader takes fields from the front of B. After an error it gives zero values.
type Reader struct {
	B   []byte
	Err error
}

// Fail marks the input as malformed.
func (r *Reader) Fail() { r.B, r.Err = nil, ErrMalformed }

// More reports whether input is left.
func (r *Reader) More() bool { return len(r.B) > 0 }

// Uint reads a number.
func (r *Reader) Uint() uint64 {
	if b := r.B; len(b) > 0 && b[0] < 0x80 { // most are this small
		r.B = b[1:]
		return uint64(b[0])
	}
	v, n := binary.Uvarint(r.B)
	if n <= 0 {
		r.Fail()
		return 0
	}
	r.B = r.B[n:]
	return v
}

// Int reads a number written by Writer.Int.
func (r *Reader) Int() int { return int(r.Uint()) }

// Below reads a number that must be less than limit.
func (r *Reader) Below(limit int) int {
	v := r.Uint()
	if v >= uint64(limit) {
		r.Fail()
		return 0
	}
	return int(v)
}

// Count reads the length of a list whose items take at least a byte each.
func (r *Reader) Count() int { return r.Below(max(1, len(r.B))) }

// Bool reads a flag.
func (r *Reader) Bool() bool { return r.Uint() != 0 }

// Bytes reads a field without copying it.
func (r *Reader) Bytes() []byte {
	n := r.Uint()
	if n > uint64(len(r.B)) {
		r.Fail()
		return nil
	}
	b := r.B[:n:n]
	r.B = r.B[n:]
	return b
}

// String reads a string.
func (r *Reader) String() string { return string(r.Bytes()) }

// After reads a string written by Writer.After.
func (r *Reader) After(previous string) string {
	shared := r.Below(len(previous) + 1)
	rest := r.Bytes()
	if len(rest) == 0 {
		return previous[:shared]
	}
	return previous[:shared] + string(rest)
}

// Time reads a time.
func (r *Reader) Time() time.Time {
	if v := r.Uint(); v != 0 {
		return time.UnixMicro(int64(v)).UTC()
	}
	return time.Time{}
}

// Duration reads a duration.
func (r *Reader) Duration() time.Duration { return time.Duration(r.Uint()) * time.Microsecond }
