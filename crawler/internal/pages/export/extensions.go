package export

import (
	"bytes"
	"mime"
	"path"
	"slices"
	"strings"

	"crawler/crawler/internal/content/extract"
	"crawler/crawler/internal/content/links"
	"crawler/storage"
)

// extensions has those of each media type, the usual one first. The system's table would make names differ among machines.
var extensions = map[string]string{
	"application/xhtml+xml": ".xhtml", "text/css": ".css", "text/plain": ".txt", "text/markdown": ".md", "text/csv": ".csv", "text/calendar": ".ics", "text/vtt": ".vtt",
	"text/javascript": ".js .mjs", "application/javascript": ".js .mjs", "application/x-javascript": ".js .mjs", "application/wasm": ".wasm",
	"application/json": ".json .map", "text/xml": ".xml .xsl .rss .rdf", "application/xml": ".xml .xsl .rss .rdf", "application/rss+xml": ".xml .rss", "application/atom+xml": ".xml .atom",
	"image/png": ".png", "image/jpeg": ".jpg .jpeg", "image/gif": ".gif", "image/webp": ".webp", "image/avif": ".avif", "image/svg+xml": ".svg",
	"image/x-icon": ".ico", "image/vnd.microsoft.icon": ".ico", "image/bmp": ".bmp", "image/tiff": ".tiff .tif",
	"font/woff2": ".woff2", "font/woff": ".woff", "font/ttf": ".ttf", "font/otf": ".otf",
	"audio/mpeg": ".mp3", "audio/ogg": ".ogg .oga .opus", "audio/wav": ".wav", "video/mp4": ".mp4 .m4v", "video/webm": ".webm",
	"application/pdf": ".pdf", "application/epub+zip": ".epub", "application/zip": ".zip", "application/gzip": ".gz .tgz", "application/x-gzip": ".gz .tgz",
	"application/msword": ".doc", "application/vnd.ms-excel": ".xls", "application/vnd.ms-powerpoint": ".ppt",
	"application/vnd.openxmlformats-officedocument.wordprocessingml.document":   ".docx",
	"application/vnd.openxmlformats-officedocument.spreadsheetml.sheet":         ".xlsx",
	"application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
}

// programExtensions name what made an answer, and not what it is.
var programExtensions = []string{".php", ".asp", ".aspx", ".ashx", ".axd", ".jsp", ".do", ".action", ".cgi", ".cfm"}

// offeredExtension is that of the name under which the server offers to save a body, or "".
func offeredExtension(p *storage.Page) string {
	header := p.FirstHeader("Content-Disposition")
	_, parameters, _ := mime.ParseMediaType(header)
	name := parameters["filename"]
	if _, rest, found := strings.Cut(header, "filename="); found && name == "" { // browsers take a name with spaces and no quotes
		name, _, _ = strings.Cut(rest, ";")
	}
	extension := path.Ext(strings.Trim(name, `" `))
	if !plainExtension.MatchString(extension) {
		return ""
	}
	return extension
}

func ownExtension(p *storage.Page) string { return strings.ToLower(path.Ext(p.URL.Document().Path())) }

// typeExtension is the usual extension of a page's media type, or "" if it is unknown or the URL has one of its own.
func typeExtension(p *storage.Page) string {
	known := strings.Fields(extensions[links.MediaType(p.ContentType)])
	if len(known) == 0 || slices.Contains(known, ownExtension(p)) {
		return ""
	}
	return known[0]
}

// fileExtension returns how the name of a body's file must end, or "" if it ends as its URL does.
func fileExtension(p *storage.Page, body payload) string {
	offered := offeredExtension(p)
	switch {
	case body.encoding == "" && extract.IsHTML(p.ContentType, body.start):
		return htmlExtension
	case offered != "":
		return offered
	case slices.Contains(programExtensions, ownExtension(p)) && links.MediaType(p.ContentType) != "text/plain": // that may be its source
		return typeExtension(p)
	}
	return ""
}

// mirrorExtension is fileExtension for a browser, which goes by nothing else to tell what a file is.
func mirrorExtension(p *storage.Page, body payload) string {
	extension, mediaType := fileExtension(p, body), links.MediaType(p.ContentType)
	// Servers give these types to all files that are text, or are packed in that way.
	isCatchAll := slices.Contains([]string{"text/plain", "application/zip"}, mediaType) && ownExtension(p) != "" && !slices.Contains(programExtensions, ownExtension(p))
	switch {
	case mediaType == "text/css" || mediaType == "application/xhtml+xml" && extension == htmlExtension:
		return extensions[mediaType]
	case extension != "" || isCatchAll || body.encoding != "":
		return extension
	}
	return typeExtension(p)
}

// published is decode, but for a compressed file such as seeds.tar.gz. Some servers name its
// compression as the content coding, and undoing that would not give the file that they offer.
func (r *Renderer) published(p *storage.Page) (payload, error) {
	body, err := r.decode(p)
	extension := strings.ToLower(offeredExtension(p))
	if extension == "" {
		extension = ownExtension(p)
	}
	format, isCompressed := compressedFormats[extension]
	isCodedTwice := format.magic != "" && bytes.HasPrefix(body.start, []byte(format.magic))
	if err != nil || !isCompressed || strings.TrimPrefix(strings.ToLower(p.Encoding), "x-") != format.encoding || isCodedTwice || extract.IsHTML(p.ContentType, body.start) {
		return body, err
	}
	body, err = r.asSent(p)
	body.truncated = p.Truncated
	return body, err
}

var compressedFormats = map[string]struct{ encoding, magic string }{
	".gz": {"gzip", "\x1f\x8b"}, ".tgz": {"gzip", "\x1f\x8b"}, ".svgz": {"gzip", "\x1f\x8b"}, ".zst": {"zstd", "\x28\xb5\x2f\xfd"}, ".br": {"br", ""},
}
