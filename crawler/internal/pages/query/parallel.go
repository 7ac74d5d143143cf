package query

import (
	"bytes"
	"runtime"
	"slices"
	"sync"

	"crawler/crawler/api"
	"crawler/crawler/internal/content/extract"
	"crawler/storage"
)

// job is one URL that a worker reads.
type job struct {
	rows []api.Row
	err  error
	done chan struct{}
}

// inParallel is each(visit), with the visits spread over all cores. Each gets a scan of its own to
// work with, and their rows are emitted in the order of the URLs, so that keys stay places to go on from.
func (s *scan) inParallel(each func(func(versions) error) error, visit func(*scan, versions) error) error {
	cores := runtime.GOMAXPROCS(0)
	if s.idle == nil {
		s.idle = make(chan *scan, cores)
		for range cores {
			s.idle <- nil // made when it is first needed
		}
	}
	var running sync.WaitGroup
	defer running.Wait()
	var queue []*job
	emitAllBut := func(left int) error {
		for ; len(queue) > left; queue = slices.Delete(queue, 0, 1) {
			<-queue[0].done
			for _, row := range queue[0].rows {
				err := s.emit(row)
				if err != nil {
					return err
				}
			}
			if queue[0].err != nil {
				return queue[0].err
			}
		}
		return nil
	}
	err := each(func(v versions) error {
		ahead := 3 * cores
		if slices.ContainsFunc(v, func(p storage.PageInfo) bool { return p.Size > extract.MaxSmall }) {
			ahead = 0 // so that memory holds one large page, whatever the number of cores
		}
		err := emitAllBut(ahead)
		if err != nil {
			return err
		}
		j, own := &job{done: make(chan struct{})}, slices.Clone(v)
		worker, err := s.worker(j)
		if err != nil {
			return err
		}
		queue = append(queue, j)
		running.Go(func() {
			j.err = visit(worker, own)
			s.idle <- worker
			close(j.done)
		})
		return nil
	})
	if err != nil {
		return err
	}
	return emitAllBut(0)
}

// worker waits for an idle scan, and sets it where s is, with its rows going to a job.
func (s *scan) worker(j *job) (w *scan, err error) {
	w = <-s.idle
	if w == nil {
		w, err = prepareScan(s.ctx, s.keeper, s.ScanRequest, nil)
	}
	if err != nil {
		s.idle <- nil
		return nil, err
	}
	w.keeper, w.slot, w.upTo, w.truncations = s.keeper, s.slot, s.upTo, s.truncations
	w.emit = func(row api.Row) error {
		row.Data = bytes.Clone(row.Data)
		j.rows = append(j.rows, row)
		return nil
	}
	return w, nil
}
