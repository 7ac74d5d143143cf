#!/bin/sh
# Prints the licences and notices of Go, of every module that the program links for GOOS and GOARCH, and of what it embeds.
# It fails if a module has none.
set -eu
cd "$(dirname "$0")/.."

modules=$(go list -deps -f '{{with .Module}}{{if not .Main}}{{.Path}}@{{.Version}} {{.Dir}}{{end}}{{end}}' ./cmd/crawler)
printf '%s %s\n%s\n' "$(go env GOVERSION)" "$(go env GOROOT)" "$modules" | sort -u | while read -r module dir; do
	depth=9 # a module may hold code under other terms than its own
	[ "$dir" != "$(go env GOROOT)" ] || depth=1
	files=$(cd "$dir" && find . -maxdepth $depth -type f \( -iname '*licen[cs]e*' -o -iname 'notice*' -o -iname 'copying*' -o -iname 'patents*' \) \
		! -name '*.go' ! -path '*/testdata/*' | sort)
	if [ -z "$files" ]; then
		echo "notices.sh: $module has no licence file" >&2
		exit 1
	fi
	echo "$files" | while read -r file; do
		printf '\n======== %s: %s\n\n' "$module" "${file#./}"
		cat "$dir/$file"
	done
done

# No module carries these. Compare them with PDFium's third_party folder when go-pdfium is upgraded.
for file in scripts/notices/*/*; do
	printf '\n======== %s\n\n' "${file#scripts/notices/}"
	cat "$file"
done
