//go:build linux

package main

import (
	"fmt"
	"os"
	"os/exec"
	"strings"

	"crawler/crawler/internal/testweb"
)

// storedCrawl is a running node with 5,000 pages, for the commands that read every body.
type storedCrawl struct {
	*lab
	node   *exec.Cmd
	stored float64
}

func (l *lab) crawlToRead(plain bool) storedCrawl {
	l.serve(testweb.Options{Hosts: 50, Pages: 100, KiB: 48, Plain: plain})
	l.clean()
	node := l.group(1, "--delay 0")[0]
	l.crawl()
	return storedCrawl{l, node, l.pages()}
}

// rate measures a command by the CPU of the node and the command together.
func (s storedCrawl) rate(line string) func() float64 {
	return func() float64 {
		must(os.RemoveAll(s.path("out")))
		before := cpuSoFar(s.node)
		return s.stored / (finish(s.spawn(oneCore, nil, *program, line)) + cpuSoFar(s.node) - before)
	}
}

func exports(l *lab) {
	s := l.crawlToRead(false)
	row("crawling 5,000 pages of 54 KiB, for comparison", "", "%.0f pages per CPU-second", s.stored/cpuSoFar(s.node))
	for _, format := range []string{"warc", "tianwang", "files", "jsonl", "markdown"} {
		line, target := "pages export --format "+format, ""
		switch format {
		case "files", "markdown":
			line += " -o out"
		case "warc":
			target = "as fast as the crawl"
		}
		row("`"+strings.TrimSuffix(line, " -o out")+"`", target, "%.0f pages per CPU-second", medians(s.rate(line))[0])
	}
}

func searches(l *lab) {
	var fixed strings.Builder
	for i := range 3000 {
		fmt.Fprintf(&fixed, "s%dp%d edition\n", i%700, i/7)
	}
	l.write("strings", fixed.String())
	for _, sent := range []string{"with gzip", "plain"} {
		s := l.crawlToRead(sent == "plain")
		l.run("pages export --format files -o out")
		must(exec.CommandContext(l.ctx, "sh", "-c", "find \"$0\" -type f -exec cat {} + | gzip >\"$0.gz\"", l.path("out")).Run())
		for _, search := range [][2]string{{"s7p77", "s7p77"}, {"s[0-9]+p7[0-9]\\s", "-E s[0-9]+p7[0-9]\\s"}, {"-f strings", "-F -f strings"}} {
			rates := medians(s.rate("pages grep -c "+search[0]), func() float64 {
				return s.stored / finish(l.spawn(oneCore, new(strings.Builder), "zgrep", "-c "+search[1]+" out.gz"))
			})
			row("`pages grep -c "+search[0]+"`, pages sent "+sent, "2×", "%.0f pages per CPU-second, zgrep %.0f: **%.2f×**", rates[0], rates[1], rates[0]/rates[1])
		}
		l.stop(s.node)
	}
}
