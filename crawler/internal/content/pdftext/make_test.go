package pdftext

import (
	"bytes"
	"compress/zlib"
	"crypto/md5"
	"crypto/rc4"
	"fmt"
	"strings"
)

// pdf makes a PDF of objects, which are numbered from 1. The first is the catalog.
func pdf(trailer string, objects ...string) []byte {
	b := []byte("%PDF-1.4\n")
	xref := fmt.Sprintf("xref\n0 %d\n0000000000 65535 f \n", len(objects)+1)
	for i, object := range objects {
		xref += fmt.Sprintf("%010d 00000 n \n", len(b))
		b = fmt.Appendf(b, "%d 0 obj\n%s\nendobj\n", i+1, object)
	}
	return fmt.Appendf(b, "%strailer\n<</Size %d/Root 1 0 R %s>>\nstartxref\n%d\n%%%%EOF\n", xref, len(objects)+1, trailer, len(b))
}

const (
	catalog = "<</Type/Catalog/Pages 2 0 R>>"
	onePage = "<</Type/Pages/Count 1/Kids[3 0 R]>>"
	// F is Helvetica. C is a Chinese font that the PDF only names, with text in GBK.
	fonts = "/Font<</F<</Type/Font/Subtype/Type1/BaseFont/Helvetica>>" +
		"/C<</Type/Font/Subtype/Type0/BaseFont/STSong-Light/Encoding/GBK-EUC-H/DescendantFonts[" +
		"<</Type/Font/Subtype/CIDFontType0/BaseFont/STSong-Light/CIDSystemInfo<</Registry(Adobe)/Ordering(GB1)/Supplement 2>>>>]>>>>"
)

// pages makes a PDF with one page for each content stream. The first stream is object 4.
func pages(trailer string, streams ...string) []byte {
	objects, kids := []string{catalog, ""}, ""
	for _, s := range streams {
		kids += fmt.Sprintf("%d 0 R ", len(objects)+1)
		objects = append(objects, pageObject(len(objects)+2, ""), s)
	}
	objects[1] = fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", len(streams), kids)
	return pdf(trailer, objects...)
}

// titled makes a page with a title in the PDF's own information.
func titled(title, content string) []byte {
	return pdf("/Info 5 0 R", catalog, onePage, pageObject(4, ""), stream("", content), "<</Title"+title+">>")
}

func pageObject(contents int, resources string) string {
	return fmt.Sprintf("<</Type/Page/Parent 2 0 R/MediaBox[0 0 612 792]/Contents %d 0 R/Resources<<%s%s>>>>", contents, fonts, resources)
}

func stream(dict, data string) string {
	return fmt.Sprintf("<<%s/Length %d>>\nstream\n%s\nendstream", dict, len(data), data)
}

// show prints rows one below the other.
func show(x, y, size int, rows ...string) string {
	return fmt.Sprintf("BT /F %d Tf %d TL %d %d Td (%s) Tj ET\n", size, size*6/5, x, y, strings.Join(rows, ") Tj T* ("))
}

func deflate(data string) string {
	var b bytes.Buffer
	w, _ := zlib.NewWriterLevel(&b, zlib.BestSpeed)
	_, _ = w.Write([]byte(data))
	_ = w.Close()
	return b.String()
}

// encrypted makes a page under the standard security handler, revision 2 (ISO 32000-1, 7.6.3).
func encrypted(password, content string) []byte {
	const padding = "\x28\xbf\x4e\x5e\x4e\x75\x8a\x41\x64\x00\x4e\x56\xff\xfa\x01\x08\x2e\x2e\x00\xb6\xd0\x68\x3e\x80\x2f\x0c\xa9\xfe\x64\x53\x69\x7a"
	hash := func(s string, n int) string {
		sum := md5.Sum([]byte(s))
		return string(sum[:n])
	}
	crypt := func(key, s string) string {
		c, _ := rc4.NewCipher([]byte(key))
		b := []byte(s)
		c.XORKeyStream(b, b)
		return string(b)
	}
	owner := strings.Repeat("o", 32)
	key := hash((password + padding)[:32]+owner+"\xfc\xff\xff\xff"+"id", 5)
	trailer := fmt.Sprintf("/ID[(id)(id)]/Encrypt<</Filter/Standard/V 1/R 2/P -4/O(%s)/U<%x>>>", owner, crypt(key, padding))
	return pages(trailer, stream("", crypt(hash(key+"\x04\x00\x00\x00\x00", 10), content)))
}

// endless makes a page whose forms each draw the next many times, so that parsing it takes years.
func endless() []byte {
	form := func(n int) string { return fmt.Sprintf("/XObject<</X %d 0 R>>", n) }
	objects := []string{catalog, onePage, pageObject(4, form(5)), stream("", "/X Do")}
	for range 12 {
		dict := "/Subtype/Form/BBox[0 0 9 9]/Resources<<" + form(len(objects)+2) + ">>"
		objects = append(objects, stream(dict, strings.Repeat("/X Do ", 20)))
	}
	return pdf("", objects...)
}

// repeated makes a PDF that claims count pages and has one page, which it lists n times.
func repeated(count, n int, content string) []byte {
	tree := fmt.Sprintf("<</Type/Pages/Count %d/Kids[%s]>>", count, strings.Repeat("3 0 R ", n))
	return pdf("", catalog, tree, pageObject(4, ""), stream("", content))
}
