package pdftext

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/webassembly"
	"github.com/tetratelabs/wazero"
	"github.com/tetratelabs/wazero/api"
	"github.com/tetratelabs/wazero/experimental"
)

// sandboxes holds the idle sandboxes, and nil for each that may yet be started. Their number bounds the memory in use.
var sandboxes = sync.OnceValue(func() chan *sandbox {
	idle := make(chan *sandbox, min(runtime.GOMAXPROCS(0), 8))
	for range cap(idle) {
		idle <- nil
	}
	return idle
})

// A sandbox runs one PDF at a time, each in a new instance of PDFium. It has a pool to itself because cancelling a
// pool's context is the one way to interrupt PDFium that does not race with the interrupted call.
type sandbox struct {
	pool   pdfium.Pool
	abort  context.CancelFunc // for good
	memory *memory            // of the current instance
}

// inSandbox runs parse within the limits of time and memory. Each call of step starts the time for a step anew.
func inSandbox(ctx context.Context, lim limits, parse func(lib pdfium.Pdfium, step func()) error) error {
	var s *sandbox
	select {
	case s = <-sandboxes():
	case <-ctx.Done():
		return context.Cause(ctx)
	}
	defer func() { sandboxes() <- s }()
	if s == nil {
		var err error
		s, err = startSandbox()
		if err != nil {
			return fmt.Errorf("start the PDF reader: %w", err)
		}
	}

	ctx, stop := context.WithTimeoutCause(ctx, lim.total, fmt.Errorf("%w: over %v", ErrTooSlow, lim.total))
	defer stop()
	ctx, cancel := context.WithCancelCause(ctx)
	defer cancel(nil)
	stuck := time.AfterFunc(lim.step, func() { cancel(fmt.Errorf("%w: stuck for %v", ErrTooSlow, lim.step)) })
	defer stuck.Stop()
	spare := context.AfterFunc(ctx, s.abort)

	mem := &memory{limit: uint64(lim.memory)}
	s.memory = mem
	lib, err := s.pool.GetInstanceWithContext(ctx)
	if err == nil {
		err = parse(lib, func() { stuck.Reset(lim.step) })
		_ = lib.Close() // It fails only after an abort, and drops the instance all the same.
	}
	s.memory = nil
	if !spare() {
		_ = s.pool.Close()
		s = nil
		return context.Cause(ctx)
	}
	switch {
	case mem.refused:
		return fmt.Errorf("%w: it needs over %s of memory", ErrTooLarge, humanize.IBytes(mem.limit))
	case err == nil, errors.Is(err, ErrDamaged), errors.Is(err, ErrPassword), errors.Is(err, ErrTooLarge):
		return err
	}
	cause, _, _ := strings.Cut(err.Error(), "\n") // PDFium crashed, and a stack trace follows.
	return fmt.Errorf("%w: %s", ErrDamaged, cause)
}

// compiled is PDFium as machine code. Compiling takes seconds, so the result is kept in the user's cache folder.
var compiled struct {
	sync.Mutex
	cache wazero.CompilationCache
}

func startSandbox() (*sandbox, error) {
	compiled.Lock()
	defer compiled.Unlock()
	if compiled.cache != nil {
		return newSandbox(compiled.cache)
	}
	dir, err := os.UserCacheDir()
	if err == nil {
		dir = filepath.Join(dir, "crawler", "pdfium")
		compiled.cache, err = wazero.NewCompilationCacheWithDir(dir)
	}
	if err == nil {
		s, err := newSandbox(compiled.cache)
		if err == nil {
			return s, nil
		}
		_ = os.RemoveAll(dir) // It is damaged or the disk is full. The next run writes it again.
	}
	compiled.cache = wazero.NewCompilationCache()
	return newSandbox(compiled.cache)
}

func newSandbox(cache wazero.CompilationCache) (*sandbox, error) {
	ctx, abort := context.WithCancel(context.Background())
	s := &sandbox{abort: abort}
	ctx = experimental.WithCompilationWorkers(ctx, cap(sandboxes()))
	ctx = experimental.WithMemoryAllocator(ctx, experimental.MemoryAllocatorFunc(
		func(_, _ uint64) experimental.LinearMemory { return s.memory }))
	var err error
	s.pool, err = webassembly.Init(webassembly.Config{
		Context:  ctx,
		MaxTotal: 1,
		FSConfig: wazero.NewFSConfig(), // Nothing is mounted; the default is the whole disk.
		Stdout:   io.Discard,
		Stderr:   io.Discard,
		RuntimeConfig: wazero.NewRuntimeConfig().
			WithCoreFeatures(api.CoreFeaturesV2 | experimental.CoreFeaturesExceptionHandling).
			WithCloseOnContextDone(true).
			WithCompilationCache(cache),
	})
	if err != nil {
		abort()
		return nil, err
	}
	return s, nil
}

// memory is an instance's memory. Unlike wazero's own limit, it can tell afterwards that it refused to grow.
type memory struct {
	bytes   []byte
	limit   uint64
	refused bool
}

func (m *memory) Reallocate(size uint64) []byte {
	if size > m.limit {
		m.refused = true
		return nil
	}
	m.refused = false // PDFium first asks for more than it needs.
	if size > uint64(cap(m.bytes)) {
		m.bytes = append(make([]byte, 0, min(2*size, m.limit)), m.bytes...)
	}
	m.bytes = m.bytes[:size]
	return m.bytes
}

func (m *memory) Free() {}
