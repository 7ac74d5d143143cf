package links

import (
	"bytes"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"golang.org/x/text/encoding/htmlindex"
)

func encoded(t *testing.T, text, charset string) string {
	enc, err := htmlindex.Get(charset)
	if err == nil {
		text, err = enc.NewEncoder().String(text)
	}
	if err != nil {
		t.Fatal(err)
	}
	return text
}

func TestDeclaredCharsets(t *testing.T) {
	const link = `<title>中</title><a href="/中?q=中">`
	padding := "<!--" + strings.Repeat(" ", 2*prescanLength) + "-->"
	for _, c := range []struct{ parameters, text, charset, query string }{
		{"; charset=GBK", link, "gbk", "%D6%D0"},
		{`;Charset="shift_jis"`, "<meta charset=gbk>" + link, "shift_jis", "%92%86"},
		{"", `<meta http-equiv=Content-Type content="text/html; charset=gb2312">𠀀` + link, "gb18030", "%D6%D0"},
		{"; charset=nonsense", "<meta charset=big5>" + link, "big5", "%A4%A4"},
		{"", link + padding + "<meta charset=euc-kr>", "euc-kr", "%F1%E9"},
		{"", `<?xml version="1.0" encoding="EUC-JP"?>` + link, "euc-jp", "%C3%E6"},
		{"", "<meta charset=iso-2022-jp>漆" + link, "iso-2022-jp", "%1B$BCf%1B(B"},
		{"", `<meta charset=gbk><a href="/&#x4e2d;?q=&#20013;">`, "gbk", "%D6%D0"},
		{"; charset=windows-1251", "\ufeff" + link, "utf-8", "%E4%B8%AD"},
		{"", "<meta charset=utf-16>" + link, "utf-8", "%E4%B8%AD"},
		{"", padding + link, "utf-8", "%E4%B8%AD"},
		{"", "\ufeff" + link, "utf-16le", "%E4%B8%AD"},
		{"; charset=utf-8", "\ufeff" + link, "utf-16be", "%E4%B8%AD"},
		{"; charset=utf-16", link, "utf-16le", "%E4%B8%AD"},
	} {
		d := htmlPage(encoded(t, c.text, c.charset))
		d.ContentType += c.parameters
		if got := string(Text(d.Body, d.ContentType)); got != strings.TrimPrefix(c.text, "\ufeff") {
			t.Errorf("%.60q in %s as %q reads %.60q", c.text, c.charset, d.ContentType, got)
		}
		if got, want := found(new(Scanner).Scan(d, Options{}), Page), "/%E4%B8%AD?q="+c.query; got != want {
			t.Errorf("%.60q in %s as %q links to %q, want %q", c.text, c.charset, d.ContentType, got, want)
		}
	}
}

func TestUndeclaredCharsets(t *testing.T) {
	for _, c := range [][2]string{
		{"gb18030", "图书馆今天开放，我们可以在这里看书，也可以和朋友一起学习中国的历史和文化。"},
		{"big5", "圖書館今天開放，我們可以在這裡看書，也可以和朋友一起學習中國的歷史和文化。"},
		{"shift_jis", "図書館は今日も開いています。ここで本を読んだり、友達と歴史を勉強したりできます。"},
		{"shift_jis", "①図書館は今日も開いています。高橋さんと本を読んだり、歴史を勉強したりできます。"},
		{"euc-jp", "図書館は今日も開いています。ここで本を読んだり、友達と歴史を勉強したりできます。"},
		{"euc-kr", "도서관은 오늘도 문을 엽니다. 여기에서 책을 읽고 친구와 함께 역사를 공부할 수 있습니다."},
		{"euc-kr", "똠방 도서관은 오늘도 문을 엽니다. 여기에서 책을 읽고 친구와 함께 역사를 공부할 수 있습니다."},
		{"windows-1251", "Библиотека сегодня открыта, здесь можно читать книги и изучать историю с друзьями."},
		{"windows-1252", "La bibliothèque est ouverte aujourd’hui, on peut y étudier à côté des élèves."},
		{"windows-1252", "café"},
		{"windows-1252", "2 × 3"},
	} {
		t.Run(c[0], func(t *testing.T) {
			t.Parallel()
			text := strings.Repeat("<br>", prescanLength) + "<title>" + c[1] + `</title><a href="` + c[1] + `">`
			d := htmlPage(encoded(t, text, c[0]))
			if got := string(Text(d.Body, d.ContentType)); got != text {
				t.Errorf("the page reads %q", got[4*prescanLength:])
			}
			if refs := new(Scanner).Scan(d, Options{}).Refs; len(refs) != 1 || string(refs[0].Text) != c[1] {
				t.Errorf("the links are %v", refs)
			}
		})
	}
}

func TestMalformedUTF8IsReplaced(t *testing.T) {
	if got := string(Text([]byte("é\xff"), "text/html; charset=utf-8")); got != "é\ufffd" {
		t.Errorf("the page reads %q", got)
	}
}

func TestConformanceHTML5LibEncoding(t *testing.T) {
	paths, _ := filepath.Glob("../../../../../shared/conformance/html5lib-encoding/*.dat")
	if len(paths) == 0 {
		t.Skip("the public test data is absent")
	}
	count := 0
	for _, path := range paths {
		data, err := os.ReadFile(path)
		if err != nil {
			t.Fatal(err)
		}
		for _, c := range bytes.Split(data, []byte("#data\n"))[1:] {
			count++
			page, label, _ := bytes.Cut(c, []byte("\n#encoding\n"))
			page, got := sentCharset(page, "text/html")
			if got == "" {
				got = pageCharset(page)
			}
			if want := charsetNamed(trimSpace(label)); got != want {
				t.Errorf("%.200q is in %s, want %s", page, got, want)
			}
		}
	}
	t.Logf("%d cases", count)
}
