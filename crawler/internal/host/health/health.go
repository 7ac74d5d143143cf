// Package health watches a node's disk, and measures its rate and CPU.
//
// A node is unfit exactly while its disk is short of room or refuses writes, and
// becomes fit again with no restart.
package health

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"math"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"

	"crawler/crawler/internal/host/sleep"
	"crawler/storage"
)

const (
	checkGap = 250 * time.Millisecond
	// rateHistory is how many seconds of rates a node remembers.
	rateHistory = 300
)

// Vitals are a node's readings.
type Vitals struct {
	Rate      float64 // answers a second, lately
	Rates     []int64 // answers in each of the last seconds, oldest first
	CPU       float64 // cores in use by the process
	DiskFree  int64
	Trouble   string   // why the node is paused, or ""
	Outage    string   // what it waits for, such as its proxy, in words that follow its name; or ""
	Retrying  []string // a sentence on each of a few seeds that are being tried again
	Open      int      // requests
	Fetched   int64    // answers since it started
	Received  int64    // their bytes
	LinksSent int64    // to other nodes
	LinkBytes int64
}

// Options wire a Monitor to its node.
type Options struct {
	Dir     string
	MinFree int64
	Store   *storage.Store
	// Count fills in the counters of the vitals.
	Count func(*Vitals)
	// Troubled is told why the node cannot work, and "" when it can again.
	Troubled func(string)
	// Shed is called while it cannot. It drops the copies that others have taken over, and returns their bytes.
	Shed   func() int64
	Logger *slog.Logger
}

// Monitor takes a node's readings.
type Monitor struct {
	Options
	unfit  atomic.Bool
	shed   int64 // bytes, since the node was paused
	mu     sync.Mutex
	vitals Vitals
}

// New returns a monitor that has looked at the disk once.
func New(o Options) *Monitor {
	m := &Monitor{Options: o}
	m.checkDisk()
	return m
}

// Room is how many bytes may still be written before less than MinFree is left.
func (m *Monitor) Room() int64 {
	free, err := freeSpace(m.Dir)
	if err != nil {
		return math.MaxInt64
	}
	return free - m.MinFree
}

// Fit reports whether the node has room to work.
func (m *Monitor) Fit() bool { return !m.unfit.Load() }

// Vitals returns the latest readings.
func (m *Monitor) Vitals() Vitals {
	m.mu.Lock()
	v := m.vitals
	v.Rates = slices.Clone(v.Rates)
	m.mu.Unlock()
	m.Count(&v)
	return v
}

// Run takes readings until ctx ends, or the store turns out to be broken.
func (m *Monitor) Run(ctx context.Context) error {
	var before Vitals
	at, cpu := time.Now(), cpuTime()
	for sleep.For(ctx, checkGap) {
		if err := m.Store.Broken(); errors.Is(err, storage.ErrUnknown) {
			return err
		} else if err != nil {
			return fmt.Errorf("%w: start the node again, and it rebuilds its index", err)
		}
		m.checkDisk()
		if m.Fit() {
			m.shed = 0
		} else {
			m.shed += m.Shed()
		}
		if passed := time.Since(at); passed >= time.Second {
			now, cpuNow := m.Vitals(), cpuTime()
			m.note(float64(now.Fetched-before.Fetched)/passed.Seconds(), float64(cpuNow-cpu)/float64(passed))
			before, at, cpu = now, time.Now(), cpuNow
		}
	}
	return nil
}

func (m *Monitor) note(rate, cpu float64) {
	m.mu.Lock()
	defer m.mu.Unlock()
	v := &m.vitals
	v.Rates = append(v.Rates[max(0, len(v.Rates)+1-rateHistory):], int64(rate+0.5))
	lately := v.Rates[max(0, len(v.Rates)-3):]
	v.CPU, v.Rate = cpu, 0
	for _, r := range lately {
		v.Rate += float64(r) / float64(len(lately))
	}
}

func (m *Monitor) checkDisk() {
	least := m.MinFree
	if !m.Fit() {
		least += least / 4 // so that it does not flap at the line
	}
	trouble := ""
	free, err := freeSpace(m.Dir)
	if err == nil && free < least {
		trouble = fmt.Sprintf("its disk has less than %s free (--min-free)", humanize.IBytes(uint64(m.MinFree)))
	} else if err == nil && free < least+m.shed { // it would be given its copies back, and fill up again
		trouble = fmt.Sprintf("its disk needs %s free to take its copies again", humanize.IBytes(uint64(least+m.shed)))
	} else if err := m.Store.Trouble(); err != nil {
		trouble = "it cannot write to its disk: " + err.Error()
	}
	m.mu.Lock()
	m.vitals.DiskFree, m.vitals.Trouble = free, trouble
	m.mu.Unlock()
	if m.unfit.Swap(trouble != "") == (trouble != "") {
		return
	}
	m.Troubled(trouble)
	if trouble != "" {
		m.Logger.Warn("this node is paused, because "+trouble+"; it goes on by itself when there is room", "folder", m.Dir)
	} else {
		m.Logger.Info("the disk has room again, so this node goes on")
	}
}
