package pdftext

import (
	"cmp"
	"errors"
	"fmt"
	"math"
	"slices"
	"unicode/utf16"

	"github.com/dustin/go-humanize"
	"github.com/klippa-app/go-pdfium"
	pdfiumerrors "github.com/klippa-app/go-pdfium/errors"
	"github.com/klippa-app/go-pdfium/references"
	"github.com/klippa-app/go-pdfium/requests"
)

// parser asks PDFium for the lines of one PDF.
type parser struct {
	limits limits
	src    *source
	lib    pdfium.Pdfium
	doc    references.FPDF_DOCUMENT

	title string
	lines []line
	bytes int // of the lines
}

var errCutShort = fmt.Errorf("%w: its end is missing", ErrDamaged)

func (p *parser) parse(lib pdfium.Pdfium, step func()) error {
	p.lib = lib
	if err := p.open(); err != nil {
		return err
	}
	meta, err := lib.FPDF_GetMetaText(&requests.FPDF_GetMetaText{Document: p.doc, Tag: "Title"})
	if err == nil {
		p.title = meta.Value
	}
	count, err := lib.FPDF_GetPageCount(&requests.FPDF_GetPageCount{Document: p.doc})
	if err != nil {
		return err
	}
	missing := 0
	for page := range min(count.PageCount, p.limits.pages) {
		step()
		err := p.readPage(page)
		if errors.Is(err, pdfiumerrors.ErrPage) {
			missing++
		} else if err != nil {
			return err
		}
	}

	// PDFium silently makes what it can of a file that was cut short. A whole file may lack the end marker too.
	xref, err := lib.FPDF_DocumentHasValidCrossReferenceTable(&requests.FPDF_DocumentHasValidCrossReferenceTable{Document: p.doc})
	switch {
	case err != nil:
		return err
	case !p.src.ended && !xref.DocumentHasValidCrossReferenceTable:
		return errCutShort
	case count.PageCount > p.limits.pages:
		return fmt.Errorf("%w: over %d pages", ErrTooLarge, p.limits.pages)
	case missing > 0:
		return fmt.Errorf("%w: %d of its %d pages cannot be read", ErrDamaged, missing, count.PageCount)
	}
	return nil
}

// open opens the PDF, or opens it again.
func (p *parser) open() error {
	if p.doc != "" {
		if _, err := p.lib.FPDF_CloseDocument(&requests.FPDF_CloseDocument{Document: p.doc}); err != nil {
			return err
		}
	}
	doc, err := p.lib.OpenDocument(&requests.OpenDocument{FileReader: p.src, FileReaderSize: p.src.Size()})
	switch {
	case err == nil:
		p.doc, p.src.count = doc.Document, 0
	case errors.Is(err, pdfiumerrors.ErrPassword):
		return ErrPassword
	case errors.Is(err, pdfiumerrors.ErrSecurity):
		return fmt.Errorf("%w or a key: its kind of encryption is unknown", ErrPassword)
	case !p.src.ended:
		return errCutShort
	case errors.Is(err, pdfiumerrors.ErrFormat):
		return fmt.Errorf("%w: its pages cannot be found", ErrDamaged)
	}
	return err
}

func (p *parser) readPage(index int) error {
	// PDFium keeps all that it has read, pictures too, until the PDF is closed.
	if p.src.count > p.limits.memory/4 {
		if err := p.open(); err != nil {
			return err
		}
	}
	page, err := p.lib.FPDF_LoadPage(&requests.FPDF_LoadPage{Document: p.doc, Index: index})
	if err != nil {
		return err
	}
	chars, err := p.lib.FPDFText_LoadPage(&requests.FPDFText_LoadPage{Page: requests.Page{ByReference: &page.Page}})
	if err != nil {
		return err
	}
	if err := p.readLines(index, chars.TextPage); err != nil {
		return err
	}
	if _, err := p.lib.FPDFText_ClosePage(&requests.FPDFText_ClosePage{TextPage: chars.TextPage}); err != nil {
		return err
	}
	_, err = p.lib.FPDF_ClosePage(&requests.FPDF_ClosePage{Page: page.Page})
	return err
}

// pdfiumHyphen stands in PDFium's text for a hyphen after a letter and the line break that follows.
const pdfiumHyphen = '\uFFFE'

func (p *parser) readLines(page int, chars references.FPDF_TEXTPAGE) error {
	count, err := p.lib.FPDFText_CountChars(&requests.FPDFText_CountChars{TextPage: chars})
	if err != nil || count.Count <= 0 {
		return err
	}
	all, err := p.lib.FPDFText_GetText(&requests.FPDFText_GetText{TextPage: chars, Count: count.Count})
	if err != nil {
		return err
	}
	var glyphs []glyph
	unit := 0
	for _, r := range all.Text + "\n" {
		g := glyph{r: r, unit: unit}
		unit += utf16.RuneLen(r)
		if r == pdfiumHyphen {
			g.r = '-'
		}
		glyphs = append(glyphs, g)
		if r == '\n' || r == pdfiumHyphen {
			if err := p.addLine(page, chars, glyphs); err != nil {
				return err
			}
			glyphs = glyphs[:0]
		}
	}
	return nil
}

func (p *parser) addLine(page int, chars references.FPDF_TEXTPAGE, glyphs []glyph) error {
	visible := slices.DeleteFunc(slices.Clone(glyphs), func(g glyph) bool { return !g.visible() })
	if len(visible) == 0 {
		return nil
	}
	if slices.ContainsFunc(visible, func(g glyph) bool { return !g.isAccent() }) {
		visible = slices.DeleteFunc(visible, glyph.isAccent) // They may have strayed.
	}
	l, err := p.place(chars, visible)
	if err != nil {
		return err
	}
	if l.degrees == 0 && needsMending(glyphs) {
		if err := p.measure(chars, glyphs); err != nil {
			return err
		}
		turnWords(glyphs)
		glyphs = attachAccents(glyphs, l.size)
	}
	runes := make([]rune, len(glyphs))
	for i, g := range glyphs {
		runes[i] = g.r
	}
	l.page, l.text = page, clean(string(runes))
	p.bytes += len(l.text) + lineBytes
	if p.bytes > p.limits.text {
		return fmt.Errorf("%w: its text takes over %s", ErrTooLarge, humanize.IBytes(uint64(p.limits.text)))
	}
	if l.text != "" {
		p.lines = append(p.lines, l)
	}
	return nil
}

// measure finds where each visible glyph is.
func (p *parser) measure(chars references.FPDF_TEXTPAGE, glyphs []glyph) error {
	for i, g := range glyphs {
		if !g.visible() {
			continue
		}
		at, err := p.lib.FPDFText_GetCharIndexFromTextIndex(&requests.FPDFText_GetCharIndexFromTextIndex{TextPage: chars, NTextIndex: g.unit})
		if err != nil {
			return err
		}
		box, err := p.lib.FPDFText_GetCharBox(&requests.FPDFText_GetCharBox{TextPage: chars, Index: at.CharIndex})
		if err != nil {
			return err
		}
		glyphs[i].left, glyphs[i].right = box.Left, box.Right
	}
	return nil
}

// place finds where a line is. Calls into PDFium are slow, so it asks about three characters only, and lets the one
// of middle size speak for the line: another may be a bullet, an initial or a footnote mark.
func (p *parser) place(chars references.FPDF_TEXTPAGE, visible []glyph) (line, error) {
	var samples [3]line
	for i, g := range [3]glyph{visible[0], visible[len(visible)/2], visible[len(visible)-1]} {
		at, err := p.lib.FPDFText_GetCharIndexFromTextIndex(&requests.FPDFText_GetCharIndexFromTextIndex{TextPage: chars, NTextIndex: g.unit})
		if err != nil {
			return line{}, err
		}
		origin, err1 := p.lib.FPDFText_GetCharOrigin(&requests.FPDFText_GetCharOrigin{TextPage: chars, Index: at.CharIndex})
		matrix, err2 := p.lib.FPDFText_GetMatrix(&requests.FPDFText_GetMatrix{TextPage: chars, Index: at.CharIndex})
		font, err3 := p.lib.FPDFText_GetFontSize(&requests.FPDFText_GetFontSize{TextPage: chars, Index: at.CharIndex})
		if err := cmp.Or(err1, err2, err3); err != nil {
			return line{}, err
		}
		m := matrix.Matrix
		angle := math.Atan2(float64(m.B), float64(m.A))
		sin, cos := math.Sincos(angle)
		samples[i] = line{
			left:     origin.X*cos + origin.Y*sin,
			baseline: origin.X*sin - origin.Y*cos,
			size:     math.Abs(font.FontSize * (float64(m.D)*cos - float64(m.C)*sin)),
			degrees:  int(math.Round(angle * 180 / math.Pi)),
		}
	}
	first, last := samples[0].left, samples[2].left
	slices.SortStableFunc(samples[:], func(a, b line) int { return cmp.Compare(a.size, b.size) })
	l := samples[1]
	l.left, l.right = min(first, last), max(first, last)+l.size/2
	return l, nil
}
