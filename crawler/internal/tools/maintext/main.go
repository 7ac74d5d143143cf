// Maintext trains the model that finds the main text of pages, and scores it.
//
//	scripts/maintext.sh -o MODEL CORPUS   train on all pages, and score on them
//	scripts/maintext.sh -folds 4 CORPUS   score each page by a model that never saw its domain
//	scripts/maintext.sh CORPUS            score the model that is built in
//
// With -texts FILE it writes each page's text and score there, for finding out what goes wrong.
//
// CORPUS is the development split of WCXB by Murrough Foley (CC BY 4.0), as JSON lines with the fields
// id, url, type, html, title and text. The same corpus and seed give the same model.
package main

import (
	"bytes"
	"encoding/binary"
	"encoding/json"
	"flag"
	"fmt"
	"hash/crc32"
	"log"
	"math/rand/v2"
	"os"

	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/extract/classify"
	"crawler/crawler/internal/content/extract/view"
	"crawler/crawler/internal/content/extract/wcxb"
	"crawler/scheduler/weburl"
)

// example is a page of the corpus.
type example struct {
	wcxb.Row
	domain          uint32
	root            *view.Node
	page            *classify.Page
	labels, weights []float32 // of each block; nil if the page teaches nothing
	names, words    []classify.Term
}

func main() {
	output := flag.String("o", "", "write a model that is trained on all pages to this file")
	folds := flag.Int("folds", 0, "cross-validate by domain, with this many folds")
	seed := flag.Uint64("seed", 1, "the seed of all random choices")
	texts := flag.String("texts", "", "write the texts that were scored last to this file, as JSON lines")
	flag.Parse()
	if flag.NArg() != 1 {
		log.Fatal("usage: maintext [-o MODEL] [-folds N] [-seed N] [-texts FILE] CORPUS")
	}
	var all []*example
	err := wcxb.Read(flag.Arg(0), 1, func(row wcxb.Row) { all = append(all, newExample(row)) })
	if err != nil {
		log.Fatal(err)
	}
	if *folds > 1 {
		scores := wcxb.Scores{}
		for fold := range *folds {
			rest, held := split(all, 0, fold, *folds)
			score(scores, train(rest, rand.New(rand.NewPCG(*seed, 0))), held)
		}
		fmt.Print("On domains kept aside:\n", scores)
	}
	if *folds < 2 && *output == "" {
		scores := wcxb.Scores{}
		score(scores, classify.Shipped(), all)
		fmt.Print(scores)
	}
	if *output != "" {
		model, scores := train(all, rand.New(rand.NewPCG(*seed, 0))), wcxb.Scores{}
		score(scores, model, all)
		fmt.Print("On the pages that it was trained on:\n", scores)
		err = save(model, *output)
	}
	if err == nil && *texts != "" {
		err = saveTexts(all, *texts)
	}
	if err != nil {
		log.Fatal(err)
	}
}

func newExample(row wcxb.Row) *example {
	p := row.Page()
	address, err := weburl.Parse(row.URL)
	if err != nil { // a few rows have none
		address = p.URL
	}
	e := &example{Row: row, domain: crc32.ChecksumIEEE([]byte(weburl.Domain(address.Host())))}
	e.HTML = ""
	e.root, e.page = extract.Parse(p, p.Body).Blocks()
	e.labels, e.weights = label(e.page.Texts(), row.Text)
	e.names, e.words = e.page.Terms()
	return e
}

// split holds one of several folds of the domains aside. Each shift deals the domains anew.
func split(all []*example, shift, fold, folds int) (rest, held []*example) {
	for _, e := range all {
		if int(e.domain>>shift&0xffff)%folds == fold {
			held = append(held, e)
		} else {
			rest = append(rest, e)
		}
	}
	return rest, held
}

func score(scores wcxb.Scores, model *classify.Model, examples []*example) {
	for _, e := range examples {
		e.page.Drop(model)
		scores.Add(e.Type, wcxb.Compare(view.Text(e.root), e.Text))
	}
}

func saveTexts(examples []*example, path string) error {
	var file []byte
	for _, e := range examples {
		got := view.Text(e.root)
		line, _ := json.Marshal(map[string]any{"id": e.ID, "url": e.URL, "type": e.Type, "got": got, "want": e.Text, "score": wcxb.Compare(got, e.Text)})
		file = append(append(file, line...), '\n')
	}
	return os.WriteFile(path, file, 0o644)
}

func save(model *classify.Model, path string) error {
	var file bytes.Buffer
	err := binary.Write(&file, binary.LittleEndian, model)
	if err != nil {
		return err
	}
	return os.WriteFile(path, file.Bytes(), 0o644)
}

// train fits each step of a model to what the step before makes of domains that it has not seen, for
// that is all it will be given in use.
func train(all []*example, random *rand.Rand) *classify.Model {
	var examples []*example
	for _, e := range all {
		if e.labels != nil {
			examples = append(examples, e)
		}
	}
	const lexiconFolds, forestFolds = 5, 3
	model, features := new(classify.Model), map[*example]classify.Matrix{}
	for fold := range lexiconFolds {
		rest, held := split(examples, 16, fold, lexiconFolds)
		fitLexicons(model, rest, random)
		for _, e := range held {
			// Pages in other languages, and with generated class names, must be judged without.
			names, words := &model.Names, &model.Words
			switch random.IntN(16) {
			case 0:
				names = new(classify.Lexicon)
			case 1, 2:
				words = new(classify.Lexicon)
			}
			features[e] = e.page.Features(names, words)
		}
	}
	fitLexicons(model, examples, random)
	for fold := range forestFolds {
		rest, held := split(examples, 16, fold, forestFolds)
		newBooster(rest, features, classify.FirstFeatures, random).fit(model.First[:], 0.18)
		for _, e := range held {
			e.page.AddContext(features[e], classify.Chances(model.First[:], features[e]))
		}
	}
	newBooster(examples, features, classify.FirstFeatures, random).fit(model.First[:], 0.18)
	newBooster(examples, features, classify.AllFeatures, random).fit(model.Second[:], 0.045)
	return model
}
