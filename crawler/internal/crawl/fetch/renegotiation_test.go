package fetch

import (
	"bufio"
	"crypto/x509"
	"encoding/pem"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"crawler/scheduler/weburl"
)

// startOpenSSL runs a server that can renegotiate, which Go's cannot. It returns a client for it, its origin,
// its input, and a function that waits for a line of its output.
func startOpenSSL(t *testing.T, flags ...string) (*Client, weburl.URL, func(string), func(prefix string) string) {
	if version, _ := exec.Command("openssl", "version").Output(); !strings.HasPrefix(string(version), "OpenSSL 3") {
		t.Skip("OpenSSL 3 is not installed")
	}
	leaf, file := inPEM(issue("127.0.0.1", nil, func(c *x509.Certificate) { c.DNSNames = nil })), filepath.Join(t.TempDir(), "server.pem")
	key := pem.EncodeToMemory(&pem.Block{Type: "RSA PRIVATE KEY", Bytes: x509.MarshalPKCS1PrivateKey(testKey())})
	must(0, os.WriteFile(file, append(key, leaf...), 0o600))
	server := exec.CommandContext(t.Context(), "openssl", append([]string{"s_server", "-accept", "127.0.0.1:0", "-tls1_2", "-cert", file}, flags...)...)
	input, output := must(server.StdinPipe()), bufio.NewScanner(must(server.StdoutPipe()))
	must(0, server.Start())
	t.Cleanup(func() { _ = server.Wait() }) // it is killed
	await := func(prefix string) string {
		for output.Scan() {
			if rest, found := strings.CutPrefix(output.Text(), prefix); found {
				return rest
			}
		}
		return ""
	}
	origin := weburl.URL("https://" + await("ACCEPT "))
	return newClient(t, Options{AllowPrivate: true, CACerts: leaf}), origin, func(text string) { send(input, text) }, await
}

func TestRenegotiation(t *testing.T) {
	client, origin, say, await := startOpenSSL(t, "-msg")
	go func() {
		await("GET ")
		say("r\n")
		await(">>> TLS 1.2, Handshake [length 0010], Finished")
		say(okAnswer)
	}()
	if r := get(t, client, origin+"/"); string(r.Body) != "ok" {
		t.Errorf("got %q", r.Body)
	}
}

func TestRenegotiationThatTheServerDoesNotWaitFor(t *testing.T) {
	client, origin, _, _ := startOpenSSL(t, "-www")
	if r := get(t, client, origin+"/reneg"); r.Truncated != "" || !strings.Contains(string(r.Body), "</HTML>") {
		t.Errorf("got %q, %q", r.Body, r.Truncated)
	}
}
