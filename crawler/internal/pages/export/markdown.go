package export

import (
	"fmt"
	"time"

	"crawler/crawler/internal/content/extract"
	"crawler/storage"
)

func (r *Renderer) markdown(dst []byte, p *storage.Page) (row []byte, truncated string, err error) {
	if !extract.HasText(p.ContentType) {
		return dst, "", nil
	}
	document, err := r.read(p)
	if err != nil {
		return dst, "", err
	}
	content, truncated := document.Markdown(), document.Truncated
	if content == "" {
		return dst, "", nil
	}
	facts, file := document.Metadata(), []byte("---\n")
	for _, field := range [][2]string{
		{"url", string(p.URL)}, {"canonical", string(facts.Canonical)}, {"title", facts.Title}, {"description", facts.Description},
		{"language", facts.Language}, {"author", facts.Author}, {"modified", facts.Modified},
		{"fetched_at", p.FetchedAt.UTC().Format(time.RFC3339)}, {"truncated", truncated}, {"unreadable", document.Trouble()},
	} {
		if field[1] != "" {
			// For valid UTF-8, each of Go's escapes means the same between YAML's double quotes.
			file = fmt.Appendf(file, "%s: %q\n", field[0], field[1])
		}
	}
	file = fmt.Appendf(file, "---\n\n%s\n", content)
	return appendPart(appendPart(appendPart(dst, string(p.URL)), markdownExtension), file), truncated, nil
}
