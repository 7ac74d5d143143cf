package sorted

import (
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
)

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// sharded is an index with a shard for each part.
type sharded struct {
	*Index
	shards map[Part]*Shard
}

func open(t *testing.T, dir string, runs []RunID, parts ...Part) sharded {
	t.Helper()
	index, err := Open(dir, runs, Options{NoSync: true})
	must(t, err)
	t.Cleanup(func() { must(t, index.Close()) })
	x := sharded{index, map[Part]*Shard{}}
	for _, p := range parts {
		x.shards[p] = x.NewShard(p)
	}
	return x
}

func (x sharded) flush(live map[Part]bool) *Job {
	return x.Flush(live, slices.Collect(maps.Values(x.shards))...)
}

func finish(t *testing.T, x sharded, job *Job) {
	t.Helper()
	if job != nil {
		must(t, job.Run(t.Context()))
		x.Install(job)
		for _, s := range x.shards {
			s.Refresh()
		}
		must(t, job.Discard(true))
	}
}

func scanned(x sharded, p Part, prefix, from string) (rows []string) {
	x.shards[p].Scan([]byte(prefix), []byte(from), func(key, value []byte) bool {
		rows = append(rows, string(key)+"="+string(value))
		return true
	})
	return rows
}

// Keys that start with "u" are overwritten, and those with "q" put once and deleted, as the store does.
func TestAgreesWithAMap(t *testing.T) {
	for seed := range uint64(4) {
		random, x := rand.New(rand.NewPCG(seed, 0)), open(t, t.TempDir(), nil, 1, 2, 300)
		live := map[Part]bool{1: true, 2: true, 300: true}
		model := map[Part]map[string]string{1: {}, 2: {}, 300: {}}
		var flushing, merging, slow *Job
		abreast := 0
		for step := range 12_000 {
			p := []Part{1, 2, 300}[random.IntN(3)]
			key := fmt.Sprintf("%c%d", "uq"[random.IntN(2)], random.IntN(step+1))
			if got := string(x.shards[p].Get([]byte(key))); got != model[p][key] {
				t.Fatalf("seed %d: %s is %q, want %q", seed, key, got, model[p][key])
			}
			if key[0] == 'q' && model[p][key] != "" {
				x.shards[p].Delete([]byte(key))
				delete(model[p], key)
			} else if key[0] == 'q' {
				key = fmt.Sprint("q", step)
			}
			if key[0] == 'u' || key == fmt.Sprint("q", step) {
				model[p][key] = strings.Repeat("v", random.IntN(40)) + fmt.Sprint(step)
				x.shards[p].Put([]byte(key), []byte(model[p][key]))
			}
			if step%200 != 0 {
				continue
			}
			var want []string
			for _, k := range slices.Sorted(maps.Keys(model[p])) {
				if k[0] == key[0] && k >= key[:2] {
					want = append(want, k+"="+model[p][k])
				}
			}
			if got := scanned(x, p, key[:1], key[:2]); !slices.Equal(got, want) {
				t.Fatalf("seed %d, step %d: scanned %d rows, want %d", seed, step, len(got), len(want))
			}
			// Jobs stay open for a while, as they do when they run in the background.
			finish(t, x, flushing)
			if step%600 == 0 {
				finish(t, x, merging)
				merging = x.Merge(live)
				if merging != nil && slow != nil {
					abreast++
				} else if merging != nil && merging.CanWait {
					slow, merging = merging, nil
				}
			}
			if step%3000 == 2800 {
				finish(t, x, slow)
				slow = nil
			}
			flushing = x.flush(live)
		}
		finish(t, x, flushing)
		finish(t, x, merging)
		if runs := len(x.runs); runs > 12 || abreast == 0 || x.Err() != nil {
			t.Errorf("seed %d: %d runs are left of 60 flushes, %d merges ran beside another, and the error is %v", seed, runs, abreast, x.Err())
		}
	}
}

func filled(t *testing.T, dir string, parts ...Part) sharded {
	x := open(t, dir, nil, parts...)
	live := map[Part]bool{}
	for _, p := range parts {
		live[p] = true
		for i := range 5000 {
			x.shards[p].Put(fmt.Appendf(nil, "key %d", i), fmt.Appendf(nil, "value %d", i))
		}
	}
	finish(t, x, x.flush(live))
	return x
}

func TestDroppedPartsGiveTheirSpaceBack(t *testing.T) {
	x := filled(t, t.TempDir(), 1, 2)
	before := x.runs[0].size
	finish(t, x, x.Merge(map[Part]bool{2: true}))
	if after := x.runs[0].size; after > before*6/10 || len(scanned(x, 2, "k", "")) != 5000 {
		t.Errorf("the run went from %d to %d bytes, with %d keys of the live part", before, after, len(scanned(x, 2, "k", "")))
	}
}

func TestDamageIsReported(t *testing.T) {
	dir := t.TempDir()
	x := filled(t, dir, 1)
	runs, _ := x.Runs()
	must(t, x.Close())
	path := filepath.Join(dir, "00000001.run")
	content, err := os.ReadFile(path)
	must(t, err)
	must(t, os.WriteFile(path, []byte(strings.ReplaceAll(string(content), "value 77", "value 78")), 0o600))
	x = open(t, dir, runs, 1)
	if value := x.shards[1].Get([]byte("key 77")); value != nil || x.Err() == nil {
		t.Errorf("got %q and the error %v", value, x.Err())
	}
}
