package cli

import (
	"fmt"
	"net"
	"os"
	"os/exec"
	"strings"
	"testing"
)

// TestManualsMatchWget2 crawls real sites, Debian's python3-doc, postgresql-doc-15
// and debian-handbook behind nginx, and wants every HTML page that wget2 finds.
func TestManualsMatchWget2(t *testing.T) {
	if testing.Short() {
		t.Skip("it is slow, and runs no code that the other tests do not")
	}
	t.Parallel()
	l, servers, seeds := newLab(t), "", ""
	for _, manual := range []string{"python3-doc", "postgresql-doc-15", "debian-handbook"} {
		root := "/usr/share/doc/" + manual + "/html"
		_, missing := os.Stat(root)
		for _, program := range []string{"nginx", "wget2"} {
			if _, err := exec.LookPath(program); err != nil || missing != nil {
				t.Skip("this needs nginx, wget2 and Debian's python3-doc, postgresql-doc-15 and debian-handbook")
			}
		}
		free, err := net.Listen("tcp", fmt.Sprintf("127.78.0.%d:0", strings.Count(seeds, "\n")+1))
		l.must(err)
		l.must(free.Close())
		servers += fmt.Sprintf("server { listen %s; root %s; autoindex on; }\n", free.Addr(), root)
		seeds += fmt.Sprintf("http://%s/\n", free.Addr())
	}
	l.write("seeds", seeds)
	l.write("nginx.conf", "daemon off; master_process off; pid nginx.pid; error_log stderr; events {}\n"+
		"http { access_log off; types { text/html html; } default_type application/octet-stream; gzip on;\n"+
		"client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;\n"+servers+"}")
	nginx := exec.CommandContext(t.Context(), "nginx", "-e", "stderr", "-p", l.dir, "-c", "nginx.conf")
	l.must(nginx.Start())
	t.Cleanup(func() { _ = nginx.Wait() })
	l.await("nginx", func() bool { _, err := os.Stat(l.path("nginx.pid")); return err == nil })

	// wget2 keeps to the hosts of its seeds, and exits with 8 for the manuals' broken links.
	wget := exec.CommandContext(t.Context(), "wget2", "-q", "-r", "-l", "inf", "--no-config", "--filter-mime-type=text/html", "-P", "wget", "-i", "seeds")
	wget.Dir, wget.Env = l.dir, l.env
	_ = wget.Run()
	l.node("a", "--seeds seeds --delay 0 --until-done").succeed()

	ours, theirs := l.exportedBodies("--type text/html"), bodiesUnder(l, l.path("wget"))
	missing := 0
	for body := range theirs {
		if ours[body] == 0 {
			missing++
		}
	}
	t.Logf("wget2 has %d different pages, and we %d", len(theirs), len(ours))
	if missing > 0 || len(theirs) < 4000 {
		t.Errorf("%d of them are not among ours, byte for byte", missing)
	}
}
