//go:build linux

// Bench measures the crawler, beside wget2 where they do the same work, and
// prints the tables of docs/performance.md. It needs Linux, two cores and a quiet
// machine; all traffic stays on loopback. scripts/bench.sh builds and runs it.
package main

import (
	"flag"
	"fmt"
	"log"
	"os"
	"regexp"
	"slices"
)

var (
	program = flag.String("crawler", "crawler", "the program to measure")
	crawlee = flag.String("crawlee", "", "a folder in which npm has installed @crawlee/playwright and playwright")
	runs    = flag.Int("runs", 3, "alternating runs of which the median is taken")
	only    = flag.String("only", "", "run only the benchmarks whose names match this regexp")
)

type benchmark struct {
	name string
	run  func(*lab)
}

func main() {
	flag.Parse()
	log.SetFlags(0)
	wanted := regexp.MustCompile(*only)
	fmt.Println("| Work | Measured | Target |\n|---|---|---|")
	for _, b := range slices.Concat(comparisons(), groups, stores, renderings) {
		if wanted.MatchString(b.name) {
			if err := inLab(b.run); err != nil {
				log.Printf("%s: %v", b.name, err)
				os.Exit(1)
			}
		}
	}
}

func row(work, target, format string, args ...any) {
	fmt.Printf("| %s | %s | %s |\n", work, fmt.Sprintf(format, args...), target)
}

// medians runs the measurements in turn, as often as asked, and returns each one's median.
func medians(measure ...func() float64) []float64 {
	all := make([][]float64, len(measure))
	for range *runs {
		for i, m := range measure {
			all[i] = append(all[i], m())
		}
	}
	result := make([]float64, len(measure))
	for i, values := range all {
		slices.Sort(values)
		result[i] = values[len(values)/2]
	}
	return result
}
