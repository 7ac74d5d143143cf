//go:build linux

package main

import (
	"bytes"
	"fmt"
	"net"
	"os"
	"os/exec"
	"time"

	"crawler/crawler/internal/testweb"
)

const wget2 = "-q -r -l inf --max-threads=16 --compression=gzip -i seeds -P wget"

var usualWeb = testweb.Options{Hosts: 200, Pages: 100, KiB: 48}

func comparisons() []benchmark {
	web := func(name, work, target string, o testweb.Options, flags string) benchmark {
		return benchmark{name, func(l *lab) {
			flags += l.serve(o)
			theirs := ""
			if o.TLS {
				theirs = " --ca-certificate=ca.pem --no-ocsp"
			}
			l.compare(work, target, flags, theirs, func() float64 { return float64(l.web.Report().Fetched) }, l.pages)
		}}
	}
	return []benchmark{
		{"real", realWeb},
		web("usual", "test web: 200 sites of 100 pages, 54 KiB each, gzip", "2.0×", usualWeb, ""),
		{"manuals", func(l *lab) { l.compareManuals("Debian's manuals behind nginx, gzip_static", "2.0×", true) }},
		{"manuals-plain", func(l *lab) { l.compareManuals("Debian's manuals, no gzip", "1.3×", false) }},
		web("plain", "test web, no gzip", "1.3×", testweb.Options{Hosts: 200, Pages: 100, KiB: 48, Plain: true}, ""),
		web("tls", "test web over TLS", "1.3×", testweb.Options{Hosts: 200, Pages: 100, KiB: 48, TLS: true}, ""),
		web("small", "test web, 5 KiB pages", "1.3×", testweb.Options{Hosts: 200, Pages: 100}, ""),
		web("large", "test web, 480 KiB pages", "1.3×", testweb.Options{Hosts: 40, Pages: 100, KiB: 480}, ""),
		web("one-site", "one site of 20,000 pages, `--per-host 8`", "1.3×", testweb.Options{Hosts: 1, Pages: 20_000, KiB: 48}, " --per-host 8"),
		web("many-sites", "5,000 sites of 4 pages", "1.3×", testweb.Options{Hosts: 5000, Pages: 4, KiB: 48}, ""),
	}
}

// compare measures whole runs of both programs, from start to exit.
func (l *lab) compare(work, target, flags, theirFlags string, theirPages, ourPages func() float64) {
	rates := medians(func() float64 {
		l.clean()
		cpu := finish(l.launch(1, "--seeds seeds --delay 0 --until-done"+flags))
		return ourPages() / cpu
	}, func() float64 {
		l.clean()
		cmd := l.spawn(oneCore, nil, "wget2", wget2+theirFlags)
		_ = cmd.Wait() // it exits with 8 after a broken link
		return theirPages() / cpuOf(cmd)
	})
	row(work, target, "%.0f pages per CPU-second, wget2 %.0f: **%.2f×**", rates[0], rates[1], rates[0]/rates[1])
}

// compareManuals counts every answer as a page. wget2 is kept from images, styles and scripts, so that both do the same work.
func (l *lab) compareManuals(work, target string, zipped bool) {
	var servers, seeds string
	for i, manual := range []string{"python3-doc", "postgresql-doc-15", "debian-handbook"} {
		must(exec.CommandContext(l.ctx, "cp", "-rL", "/usr/share/doc/"+manual+"/html", l.path(manual)).Run())
		if zipped {
			must(exec.CommandContext(l.ctx, "find", l.path(manual), "-name", "*.html", "-exec", "gzip", "-kf", "{}", "+").Run())
		}
		free, err := net.Listen("tcp", fmt.Sprintf("127.78.0.%d:0", i+1))
		must(err)
		must(free.Close())
		servers += fmt.Sprintf("server { listen %s; root %s; autoindex on; }\n", free.Addr(), l.path(manual))
		seeds += fmt.Sprintf("http://%s/\n", free.Addr())
	}
	l.write("seeds", seeds)
	l.write("nginx.conf", "daemon off; master_process off; pid nginx.pid; events {}\nhttp { log_format dot '.'; access_log answers dot; gzip_static on;\n"+
		"sendfile on; types { text/html html; text/css css; image/png png; } default_type application/octet-stream;\n"+
		"client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;\n"+servers+"}")
	l.spawn("1", nil, "nginx", "-e /dev/null -p "+l.dir+" -c nginx.conf")
	l.await(10*time.Millisecond, func() bool { _, err := os.Stat(l.path("nginx.pid")); return err == nil })
	answers := func() float64 {
		log, err := os.ReadFile(l.path("answers"))
		must(err)
		must(os.Truncate(l.path("answers"), 0))
		return float64(bytes.Count(log, []byte(".")))
	}
	l.compare(work, target, "", ` --reject-regex \.(png|jpg|gif|svg|ico|css|js)($|\?)`, answers, answers)
}
