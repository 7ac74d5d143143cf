package extract

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"io"
	"slices"

	"crawler/crawler/internal/content/coding"
	"crawler/crawler/internal/content/extract/markup"
	"crawler/crawler/internal/content/links"
	"crawler/scheduler/weburl"
	"crawler/storage"
)

// Opener gives the stored bytes of a large page.
type Opener = func(*storage.Page) io.Reader

// Read decodes and parses a stored page: HTML, plain text or a PDF. A page of another type gives an
// empty document. It fails if the stored bytes cannot be read or ctx ends, but never for what a page holds.
func Read(ctx context.Context, p *storage.Page, open Opener) (*Document, error) {
	return new(Reader).Read(ctx, p, open)
}

// HasText reports whether a page with this Content-Type can have text.
func HasText(contentType string) bool {
	return links.Vague(contentType) || MayBeHTML(contentType) ||
		slices.Contains(slices.Concat(plainTypes, pdfTypes), links.MediaType(contentType))
}

// Reader reads one page after another in the same memory. The zero value is ready.
type Reader struct {
	Scope Scope
	// MaxDecoded, if set, is how far a body is unpacked beyond the size that its page states.
	MaxDecoded int

	decoder  Decoder
	last     *Document
	lastPage *storage.Page
}

// Read is like the function [Read], but its document is valid only until the next page is read.
// Reading the same page again costs nothing.
func (r *Reader) Read(ctx context.Context, p *storage.Page, open Opener) (d *Document, err error) {
	if r.last != nil && r.lastPage == p {
		return r.last, nil
	}
	r.last, r.lastPage = nil, p
	p = p.Shown()
	if IsLarge(p) {
		d, err = r.readLarge(ctx, p, open)
	} else {
		d = r.readSmall(ctx, p)
	}
	err = cmp.Or(err, context.Cause(ctx))
	if err != nil {
		return nil, err
	}
	r.last = d
	return d, nil
}

// Canonical returns the address that a page gives as its own, or "". It reads no body but HTML.
func (r *Reader) Canonical(ctx context.Context, p *storage.Page, open Opener) (weburl.URL, error) {
	if !MayBeHTML(p.ContentType) {
		return (&Document{page: p}).Canonical(), nil
	}
	d, err := r.Read(ctx, p, open)
	if err != nil {
		return "", err
	}
	return d.Canonical(), nil
}

func (r *Reader) readSmall(ctx context.Context, p *storage.Page) *Document {
	body, damage := r.decoder.Body(p, min(max(cmp.Or(r.MaxDecoded, MaxSmall), p.Size), MaxSmall))
	d := r.Scope.parse(ctx, p, body)
	d.noteDamage(damage)
	return d
}

func (r *Reader) readLarge(ctx context.Context, p *storage.Page, open Opener) (*Document, error) {
	d := &Document{page: p, Truncated: p.Truncated}
	if !HasText(p.ContentType) {
		return d, nil
	}
	decoded := bufio.NewReader(coding.NewReader(open(p), p.StoredEncoding(), max(p.Size, MaxSmall)))
	start, err := decoded.Peek(links.SniffSize)
	switch {
	case err != nil && !errors.Is(err, io.EOF) && !errors.Is(err, coding.ErrUndecodable):
		return nil, err
	case IsPDF(p.ContentType, start):
		return d, d.readLargePDF(ctx, decoded)
	case !MayBeHTML(p.ContentType) && !IsPlainText(p):
		return d, nil
	}
	body := bytes.NewBuffer(make([]byte, 0, min(p.Size, markup.MaxBytes)+bytes.MinRead))
	_, err = body.ReadFrom(io.LimitReader(decoded, markup.MaxBytes))
	if err != nil && !errors.Is(err, coding.ErrUndecodable) {
		return nil, err
	}
	d = r.Scope.parse(ctx, p, body.Bytes())
	if p.Size > markup.MaxBytes && err == nil && (d.tree != nil || d.plain) {
		err = coding.ErrTooLarge
	}
	d.noteDamage(err)
	return d, nil
}

// noteDamage takes the error, if any, with which decoding ended.
func (d *Document) noteDamage(damage error) {
	switch {
	case errors.Is(damage, coding.ErrTooLarge):
		d.noteCut()
	case damage != nil:
		d.Truncated = cmp.Or(d.Truncated, Undecodable)
	}
}

func (d *Document) noteCut() { d.Cut, d.Truncated = true, "length" }
