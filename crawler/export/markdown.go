package export

import (
	"fmt"
	"time"

	"crawler/storage"
)

func (r *Renderer) markdown(dst []byte, p *storage.Page) []byte {
	document, truncated := r.parse(p)
	content := document.Markdown()
	if content == "" {
		return dst
	}
	facts := document.Metadata()
	dst = append(appendPart(appendPart(dst, string(p.URL)), markdownExtension), "---\n"...)
	for _, field := range [][2]string{
		{"url", string(p.URL)}, {"title", facts.Title}, {"description", facts.Description},
		{"language", facts.Language}, {"author", facts.Author}, {"modified", facts.Modified},
		{"fetched_at", p.FetchedAt.UTC().Format(time.RFC3339)}, {"truncated", truncated},
	} {
		if field[1] != "" {
			// For valid UTF-8, each of Go's escapes means the same between YAML's double quotes.
			dst = fmt.Appendf(dst, "%s: %q\n", field[0], field[1])
		}
	}
	return fmt.Appendf(dst, "---\n\n%s\n", content)
}
