package index

import (
	"encoding/json"
	"math"
	"os"
	"path/filepath"
	"slices"
	"testing"

	"github.com/klauspost/compress/zstd"

	"crawler/scheduler/weburl"
)

// judgedRow is a document, or else a query with the documents that are relevant to it.
type judgedRow struct {
	ID, Title, Text, Query string
	Relevant               []string
}

// judgedSet indexes the documents of a set that lies beside the repository, and returns its queries.
func judgedSet(t *testing.T, name string) (x *Index, queries []judgedRow) {
	file, err := os.Open(filepath.Join("../../../../../../shared/corpora", name+".jsonl.zst"))
	if err != nil {
		t.Skipf("no corpus: %v", err)
	}
	defer file.Close()
	lines, err := zstd.NewReader(file)
	must(t, err)
	defer lines.Close()
	x = open(t, t.TempDir())
	for rows := json.NewDecoder(lines); rows.More(); {
		var row judgedRow
		must(t, rows.Decode(&row))
		if row.ID == "" {
			queries = append(queries, row)
		} else {
			x.Add(&Page{URL: weburl.URL(testSite + row.ID), Title: row.Title, Text: row.Text})
		}
	}
	must(t, x.Commit(nil))
	return x, queries
}

func meanNDCG(t *testing.T, x *Index, queries []judgedRow) (mean float64) {
	for _, q := range queries {
		found := paths(rank(t, q.Query, 10, x))
		var gain, ideal float64
		for i := range 10 {
			if i < len(found) && slices.Contains(q.Relevant, found[i]) {
				gain += 1 / math.Log2(float64(i+2))
			}
			if i < len(q.Relevant) {
				ideal += 1 / math.Log2(float64(i+2))
			}
		}
		mean += gain / ideal / float64(len(queries))
	}
	return mean
}

func TestRankingConformance(t *testing.T) {
	for name, lucene := range map[string]float64{"cranfield-odd": 0.387, "cmrc-trial": 0.987} {
		x, queries := judgedSet(t, name)
		got := meanNDCG(t, x, queries)
		t.Logf("%s: nDCG@10 is %.4f on %d queries", name, got, len(queries))
		if !(got > lucene) {
			t.Errorf("%s: nDCG@10 is %.4f, and that of Lucene's BM25 %.3f", name, got, lucene)
		}
	}
}
