// Package wcxb reads the pages of WCXB, Murrough Foley's benchmark of main text (CC BY 4.0), and
// scores texts against it. Tests and scripts/maintext.sh share it.
package wcxb

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"maps"
	"os"
	"slices"
	"strings"
	"unicode"

	"github.com/klauspost/compress/zstd"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Row is a page with its right title and main text.
type Row struct{ ID, URL, Type, HTML, Title, Text string }

// Read calls visit for one in every so many rows of a file of JSON lines, which may be compressed as .zst.
func Read(path string, every int, visit func(Row)) error {
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	var from io.Reader = file
	if strings.HasSuffix(path, ".zst") {
		decoder, err := zstd.NewReader(file, zstd.WithDecoderMaxWindow(1<<31))
		if err != nil {
			return err
		}
		defer decoder.Close()
		from = decoder
	}
	lines := bufio.NewScanner(from)
	lines.Buffer(nil, 1<<28)
	for i := 0; lines.Scan(); i++ {
		if i%every != 0 {
			continue
		}
		var row Row
		err := json.Unmarshal(lines.Bytes(), &row)
		if err != nil {
			return fmt.Errorf("%s: %w", path, err)
		}
		visit(row)
	}
	return lines.Err()
}

// Page returns the row as a stored page, at an address that says nothing about it.
func (r Row) Page() *storage.Page {
	address := weburl.URL("http://corpus.test/" + r.ID)
	return &storage.Page{PageInfo: storage.PageInfo{URL: address, ContentType: "text/html; charset=utf-8"}, Body: []byte(r.HTML)}
}

// Words returns the words of a text in lower case.
func Words(text string) []string {
	return strings.FieldsFunc(strings.ToLower(text), func(r rune) bool { return r != '_' && !unicode.IsLetter(r) && !unicode.IsNumber(r) })
}

// Score is the sum of some pages' scores.
type Score struct{ Pages, Precision, Recall, F1 float64 }

// Compare scores one text by the bag of its words.
func Compare(got, want string) Score {
	gotWords, wantWords := Words(got), Words(want)
	if len(gotWords)+len(wantWords) == 0 {
		return Score{1, 1, 1, 1}
	}
	bag, shared := map[string]int{}, 0.0
	for _, word := range wantWords {
		bag[word]++
	}
	for _, word := range gotWords {
		if bag[word] > 0 {
			bag[word]--
			shared++
		}
	}
	return Score{1, shared / float64(max(len(gotWords), 1)), shared / float64(max(len(wantWords), 1)), 2 * shared / float64(len(gotWords)+len(wantWords))}
}

// Scores holds a score for each type of page, and for "all".
type Scores map[string]Score

// Add counts a page.
func (s Scores) Add(pageType string, page Score) {
	for _, key := range []string{"all", pageType} {
		sum := s[key]
		s[key] = Score{sum.Pages + page.Pages, sum.Precision + page.Precision, sum.Recall + page.Recall, sum.F1 + page.F1}
	}
}

// Mean returns the mean score of a type of page.
func (s Scores) Mean(pageType string) Score {
	sum := s[pageType]
	return Score{sum.Pages, sum.Precision / sum.Pages, sum.Recall / sum.Pages, sum.F1 / sum.Pages}
}

func (s Scores) String() string {
	table := "type           pages  precision  recall  F1\n"
	for _, pageType := range slices.Sorted(maps.Keys(s)) {
		mean := s.Mean(pageType)
		table += fmt.Sprintf("%-14s %5.0f  %.4f     %.4f  %.4f\n", pageType, mean.Pages, mean.Precision, mean.Recall, mean.F1)
	}
	return table
}
