package pdftext

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/klippa-app/go-pdfium"
	"github.com/klippa-app/go-pdfium/requests"
)

// TestMain keeps the compiled PDFium out of the user's cache folder.
func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "pdftext")
	if err != nil {
		panic(err)
	}
	defer os.RemoveAll(dir)
	for _, name := range []string{"XDG_CACHE_HOME", "HOME", "LocalAppData"} {
		_ = os.Setenv(name, dir)
	}
	m.Run()
}

func needPDFium(t *testing.T) {
	if testing.Short() {
		t.Skip("compiling PDFium takes a minute under the race detector")
	}
}

func read(t *testing.T, lim limits, b []byte) (Document, error) {
	return lim.read(t.Context(), bytes.NewReader(b), int64(len(b)))
}

var hello = stream("", show(72, 700, 10, "Hello"))

func wantHello(t *testing.T, b []byte) {
	t.Helper()
	if doc, err := read(t, defaults, b); err != nil || doc.Text != "Hello" {
		t.Errorf("got %q, %v; want Hello", doc.Text, err)
	}
}

func TestRead(t *testing.T) {
	needPDFium(t)
	for name, c := range map[string]struct {
		pdf  []byte
		want Document
	}{
		"two columns and two pages": {
			pages("", stream("", show(72, 740, 20, "On Crawling")+
				show(72, 700, 10, `The \256rst column has an exam-`, "ple of a word split in two and", "then ends.")+
				show(320, 700, 10, "The second column.")), hello),
			Document{"On Crawling", "On Crawling\n\nThe first column has an example of a word split in two and then ends.\n\nThe second column.\n\nHello"},
		},
		"its own title": {titled("<FEFF624B518C>", show(72, 700, 10, "Hello")), Document{"手册", "Hello"}},
		"a junk title":  {titled("(paper.dvi)", show(72, 700, 10, "Hello")), Document{"Hello", "Hello"}},
		"Chinese in a font that is not embedded": {
			pages("", stream("", "BT /C 10 Tf 72 700 Td <D6D0CEC4> Tj ET")), Document{"中文", "中文"},
		},
		"spaces and accents as TeX sets them": {
			pages("", stream("", `BT /F 10 Tf 72 700 Td [(f)-110(\310)444(ur)-300(al)20(le)] TJ ET`)), Document{"für alle", "für alle"},
		},
		"a turned page": {
			pages("", stream("", "0 1 -1 0 612 0 cm "+show(72, 500, 10, "A line that is long enough to", "wrap.")+show(72, 400, 10, "Next."))),
			Document{"A line that is long enough to", "A line that is long enough to wrap.\n\nNext."},
		},
		"an empty password":  {encrypted("", show(72, 700, 10, "Hello")), Document{"Hello", "Hello"}},
		"junk after the end": {append(pages("", hello), make([]byte, 2000)...), Document{"Hello", "Hello"}},
	} {
		got, err := read(t, defaults, c.pdf)
		if err != nil || got != c.want {
			t.Errorf("%s: got %q, %v; want %q", name, got, err, c.want)
		}
	}
}

func TestBadPDFs(t *testing.T) {
	needPDFium(t)
	wantHello(t, pages("", hello))
	goroutines := runtime.NumGoroutine()

	small, hasty, brief := defaults, defaults, defaults
	small.memory, small.pages, small.text = 24<<20, 20, 4000
	hasty.step = 100 * time.Millisecond
	brief.total = 100 * time.Millisecond
	two := pages("", hello, hello)
	for name, c := range map[string]struct {
		limits limits
		pdf    []byte
		want   error
		says   string
		text   string // that comes with the error
	}{
		"garbage":         {small, []byte("%PDF-1.7\n\x01\x02 obj <<\n%%EOF"), ErrDamaged, "pages cannot be found", ""},
		"truncated":       {small, two[:len(two)/2], ErrDamaged, "end is missing", ""},
		"nearly whole":    {small, two[:bytes.Index(two, []byte("startxref"))], ErrDamaged, "end is missing", "Hello"},
		"missing pages":   {small, repeated(3, 1, show(72, 700, 10, "Hello")), ErrDamaged, "2 of its 3 pages", "Hello"},
		"a cycle":         {small, pdf("", catalog, "<</Type/Pages/Count 1/Kids[2 0 R]>>"), ErrDamaged, "", ""},
		"a password":      {small, encrypted("secret", show(72, 700, 10, "Hello")), ErrPassword, "", ""},
		"a scan":          {small, pages("", stream("", "BI /W 1/H 1/BPC 8/CS/G ID x EI")), ErrNoText, "", ""},
		"a bomb":          {small, pages("", hello, stream("/Filter/FlateDecode", deflate(strings.Repeat(" ", 32<<20)))), ErrTooLarge, "24 MiB of memory", "Hello"},
		"a million pages": {small, repeated(1e6, 30, show(72, 700, 10, "Hello")), ErrTooLarge, "over 20 pages", "Hello"},
		"too much text":   {small, repeated(20, 20, show(72, 700, 10, strings.Repeat("Hello ", 50))), ErrTooLarge, "its text", "Hello"},
		"an endless page": {hasty, endless(), ErrTooSlow, "stuck for 100ms", ""},
		"slow in all":     {brief, endless(), ErrTooSlow, "over 100ms", ""},
	} {
		doc, err := read(t, c.limits, c.pdf)
		if !errors.Is(err, c.want) || !strings.Contains(err.Error(), c.says) || !strings.HasPrefix(doc.Text, c.text) {
			t.Errorf("%s: got %.20q, %v; want %q, %v: %s", name, doc.Text, err, c.text, c.want, c.says)
		}
		wantHello(t, pages("", hello))
	}
	for deadline := time.Now().Add(10 * time.Second); runtime.NumGoroutine() > goroutines; runtime.Gosched() {
		if time.Now().After(deadline) {
			t.Fatalf("%d goroutines are left over", runtime.NumGoroutine()-goroutines)
		}
	}
}

func TestPDFLargerThanMemory(t *testing.T) {
	needPDFium(t)
	const n = 30
	objects := []string{catalog, ""}
	kids := ""
	for range n {
		at := len(objects) + 1
		kids += fmt.Sprintf("%d 0 R ", at)
		objects = append(objects, pageObject(at+1, fmt.Sprintf("/XObject<</I %d 0 R>>", at+2)),
			stream("", "/I Do "+show(72, 700, 10, "Hello")),
			stream("/Subtype/Image/Width 1024/Height 1024/BitsPerComponent 8/ColorSpace/DeviceGray", strings.Repeat("x", 1<<20)))
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", n, kids)
	lim := defaults
	lim.memory = 28 << 20
	doc, err := read(t, lim, pdf("", objects...))
	if got := strings.Count(doc.Text, "Hello"); err != nil || got != n {
		t.Errorf("read %d of %d pages: %v", got, n, err)
	}
}

func TestManyAtOnce(t *testing.T) {
	needPDFium(t)
	var wg sync.WaitGroup
	wg.Go(func() {
		ctx, cancel := context.WithTimeout(t.Context(), 50*time.Millisecond)
		defer cancel()
		b := endless()
		if _, err := Read(ctx, bytes.NewReader(b), int64(len(b))); !errors.Is(err, context.DeadlineExceeded) {
			t.Errorf("a cancelled read gave %v", err)
		}
	})
	for i := range 20 {
		wg.Go(func() {
			want := fmt.Sprint("Number ", i)
			if doc, err := read(t, defaults, pages("", stream("", show(72, 700, 10, want)))); err != nil || doc.Text != want {
				t.Errorf("got %q, %v; want %q", doc.Text, err, want)
			}
		})
	}
	wg.Wait()
}

// badSector is a file with one byte that cannot be read.
type badSector struct {
	io.ReaderAt
	at int64
}

var errDisk = errors.New("bad sector")

func (b badSector) ReadAt(p []byte, off int64) (int, error) {
	if off <= b.at && b.at < off+int64(len(p)) {
		return 0, errDisk
	}
	return b.ReaderAt.ReadAt(p, off)
}

func TestFailedReadIsNotBlamedOnThePDF(t *testing.T) {
	needPDFium(t)
	b := pages("", hello, stream("", strings.Repeat(" ", 10_000)))
	for _, at := range []int64{0, 5000} {
		if _, err := Read(t.Context(), badSector{bytes.NewReader(b), at}, int64(len(b))); !errors.Is(err, errDisk) {
			t.Errorf("bad sector at %d: got %v", at, err)
		}
	}
}

func TestWhatIsNoPDF(t *testing.T) {
	for _, body := range []string{"", "<html>Not found</html>"} {
		if _, err := read(t, defaults, []byte(body)); !errors.Is(err, ErrNotPDF) {
			t.Errorf("%q: got %v", body, err)
		}
	}
	if _, err := Read(t.Context(), strings.NewReader("%PDF-"), 5<<30); !errors.Is(err, ErrTooLarge) {
		t.Errorf("5 GiB: got %v", err)
	}
}

func TestPDFiumSeesNoFiles(t *testing.T) {
	needPDFium(t)
	path := filepath.Join(t.TempDir(), "a.pdf")
	if err := os.WriteFile(path, pages("", hello), 0o600); err != nil {
		t.Fatal(err)
	}
	err := inSandbox(t.Context(), defaults, func(lib pdfium.Pdfium, _ func()) error {
		if _, err := lib.OpenDocument(&requests.OpenDocument{FilePath: &path}); err == nil {
			t.Error("PDFium opened a file")
		}
		return nil
	})
	if err != nil {
		t.Fatal(err)
	}
}
