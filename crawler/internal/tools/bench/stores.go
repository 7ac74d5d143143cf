//go:build linux

package main

import (
	"bufio"
	"fmt"
	"os"
	"strings"
	"time"

	"crawler/crawler/internal/testweb"
)

var stores = []benchmark{{"moving", moving}, {"exports", exports}, {"searches", searches}, {"ranked", ranked}, {"million", million}, {"queue", queue}}

func moving(l *lab) {
	l.cores = bothCores
	l.serve(testweb.Options{Hosts: 600, Pages: 100, KiB: 48})
	first := l.group(1, "--delay 0")
	l.crawl()
	bodies := float64(l.status().Members[0].Received)
	l.stop(first...)
	alone := l.diskUse("crawl-data-1")
	row("disk, after a clean stop", "at most 1.25×", "**%.2f×** the compressed bodies", alone/bodies)

	l.node(1, "")
	join, began := l.joinFlag(), time.Now()
	l.node(2, join)
	l.awaitBalance(2)
	seconds := time.Since(began).Seconds()
	row("moving slots to a joiner", "100 MB/s", "**%.0f MB/s** over %.0f MB", float64(l.status().Members[1].Bytes)/seconds/1e6, bodies/1e6)

	l.node(3, join)
	l.node(4, join)
	l.awaitBalance(4)
	time.Sleep(15 * time.Second)
	share := float64(l.status().Members[0].Bytes) / float64(l.status().Bytes)
	row("disk of the first of four nodes, 15 s after its slots moved", "it shrinks", "%.0f%% of what it was, for %.0f%% of the pages", 100*l.diskUse("crawl-data-1")/alone, 100*share)
}

func million(l *lab) {
	l.cores = bothCores
	times := map[string][]float64{}
	commands := []string{"status", "pages get", "pages show", "why", "pages list --host", "pages list", "pages list --json", "hosts", "errors", "check", "set --max-links 100000", "recrawl --older-than 1d"}
	for _, pages := range []int{4, 1000} {
		l.serve(testweb.Options{Hosts: 1000, Pages: pages})
		l.clean()
		nodes := l.group(1, "--delay 0")
		l.crawl()
		l.pages()
		for _, command := range commands {
			line := command
			switch command {
			case "pages get", "pages show", "why", "pages list --host":
				line += " " + l.web.Seeds()[777]
			}
			if strings.HasPrefix(command, "set") { // a relink of every page
				times[command] = append(times[command], l.run(line)+l.run("wait"))
			} else {
				times[command] = append(times[command], medians(func() float64 { return l.run(line) })[0])
			}
		}
		l.stop(nodes...)
		times["offline"] = append(times["offline"], l.run("status"))
	}
	targets := map[string]string{"status": "under 100 ms", "pages get": "under 100 ms", "pages list": "under 5 s", "pages list --json": "under 5 s"}
	for _, command := range append(commands, "offline") {
		work := strings.NewReplacer("`offline`", "`status` on the stopped folder", "`set --max-links 100000`", "a relink of every page").Replace("`" + command + "`")
		row(work+", with 4,000 and with 1 million pages", targets[command], "%.0f ms and **%.0f ms**", 1000*times[command][0], 1000*times[command][1])
	}
}

func queue(l *lab) {
	const hosts, pages = 1_000_000, 20
	flags := "--delay 0" + l.serve(testweb.Options{Hosts: 20_000, Pages: pages, KiB: 48, Names: true})
	node := l.node(1, flags+" --seeds seeds")
	time.Sleep(5 * time.Second)
	fresh, _, _ := l.watch(node, 20*time.Second)
	l.stop(node)

	flags = "--delay 0" + l.serve(testweb.Options{Hosts: hosts, Pages: pages, KiB: 48, Names: true})
	l.clean()
	node = l.node(1, flags)
	l.run("pause")
	added := l.run("add --seeds seeds")
	began := time.Now()
	l.await(200*time.Millisecond, func() bool { return l.status().Queued == hosts })
	row("`add --seeds` with 1 million lines", "under 10 s", "returns in **%.1f s**; all are queued %.1f s later", added, time.Since(began).Seconds())

	file, err := os.Create(l.path("more"))
	must(err)
	out := bufio.NewWriter(file)
	for page := 1; page < pages; page++ { // host after host, so that the keys are as scattered as a crawl's
		for _, seed := range l.web.Seeds() {
			fmt.Fprintf(out, "%ssection-%d/article-%d.html\n", seed, page%7, page)
		}
	}
	must(out.Flush())
	must(file.Close())
	cpu, filling := cpuSoFar(node), 0.0
	adding := l.spawn(bothCores, nil, *program, "add --seeds more")
	l.await(500*time.Millisecond, func() bool { filling = max(filling, anonymousMiB(node)); return l.status().Queued == hosts*pages })
	finish(adding)
	cpu = cpuSoFar(node) - cpu
	row("queueing 19 million more URLs", "", "%.1f µs of CPU and %.0f bytes of disk for each, in %.0f MiB", 1e6*cpu/(hosts*(pages-1)), l.diskUse("crawl-data-1/store")/(hosts*pages), filling)

	l.run("resume")
	time.Sleep(5 * time.Second)
	rate, _, memory := l.watch(node, 40*time.Second)
	must(node.Process.Kill())
	_ = node.Wait()
	time.Sleep(200 * time.Millisecond) // for the requests that it had sent
	before, began := l.web.Report(), time.Now()
	l.launch(1, "")
	l.await(20*time.Millisecond, func() bool { r := l.web.Report(); return r.Fetched+r.Repeats > before.Fetched+before.Repeats })
	row("20 million URLs queued on 1 million hosts", "under 512 MiB; 75%; 5 s", "**%.0f MiB** of anonymous memory; %.0f pages/s, **%.0f%%** of a fresh crawl's; fetching **%.1f s** after kill -9 and a start",
		memory, rate, 100*rate/fresh, time.Since(began).Seconds())
}
