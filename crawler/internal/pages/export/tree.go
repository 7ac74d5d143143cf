package export

import (
	"errors"
	"fmt"
	"io"
	"os"
	"path"
	"path/filepath"
	"strconv"

	"crawler/scheduler/weburl"
	"crawler/storage"
)

// file appends the row of a decoded body. A tree's row is a URL, an extension and the content.
func (r *Renderer) file(dst []byte, p *storage.Page) (row []byte, truncated string, err error) {
	body, err := r.published(p)
	return body.appendTo(appendPart(appendPart(dst, string(p.URL)), fileExtension(p, body))), body.truncated, err
}

// tree writes a file for each row. The first URL to want a name gets it, and others get a tag.
type tree struct {
	stage   *stage
	name    string // of the tree on the stage
	inside  bool   // the stage is within the tree's folder, which the user had made
	marks   bool   // the name of a file that is not whole says so
	format  string
	changes *Changes // nil unless it updates its folder
	root    *os.Root
	claims  claims
}

func newTree(stage *stage, o SinkOptions, changes *Changes) (*tree, error) {
	folder, name := filepath.Split(filepath.Clean(o.Path))
	t := &tree{stage: stage, name: name, inside: o.Update || exists(o.Path), marks: o.Format == Files, format: o.Format, changes: changes}
	if t.inside {
		if err := checkFolder(o); err != nil {
			return nil, err
		}
		// It may be a mount point or someone's working folder, so it is filled, not replaced.
		folder, t.name = o.Path, ".tree"
	}
	err := stage.start(folder)
	if err == nil {
		err = os.Mkdir(stage.path(t.name), 0o777)
	}
	if err == nil {
		t.root, err = os.OpenRoot(stage.path(t.name))
	}
	if err != nil {
		return nil, err
	}
	stage.open = append(stage.open, t.root, &t.claims)
	return t, t.claims.open(filepath.Join(stage.temporary, "claims"))
}

func checkFolder(o SinkOptions) error {
	switch {
	case o.Update && (isFolder(o.Path) || !exists(o.Path)):
		return checkList(o.Path, o.Format)
	case !isEmptyFolder(o.Path):
		return fmt.Errorf("%s exists and is not an empty folder: remove it, choose another name with -o, or bring an earlier export up to date with --update", o.Path)
	}
	return nil
}

func isEmptyFolder(path string) bool {
	if !isFolder(path) {
		return false
	}
	folder, err := os.Open(path)
	if err != nil {
		return false
	}
	defer folder.Close()
	_, err = folder.Readdirnames(1)
	return errors.Is(err, io.EOF)
}

func (t *tree) write(parts []part, truncated string) (err error) {
	if len(parts) != 3 {
		return errRow
	}
	_, err = t.writeFile(weburl.URL(parts[0].bytes), string(parts[1].bytes), parts[2], truncated != "" && t.marks)
	return err
}

// writeFile returns the path that a URL's file has got.
func (t *tree) writeFile(u weburl.URL, extension string, content part, markTruncated bool) (_ string, err error) {
	if extension != "" && !plainExtension.MatchString(extension) {
		return "", errRow
	}
	place, folder := placeOf(u, extension), ""
	if markTruncated {
		place.extension += truncatedExtension
	}
	for _, name := range place.folders {
		folder, err = t.settle(path.Join(folder, name), "", name, true, func(path string) error { return t.root.Mkdir(path, 0o777) })
		if err != nil {
			return "", err
		}
	}
	return t.create(path.Join(folder, place.stem), place.extension, string(u), content)
}

func (t *tree) create(stem, extension, owner string, content part) (string, error) {
	return t.settle(stem, extension, owner, false, func(path string) error {
		file, err := t.root.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o666)
		if err != nil {
			return err
		}
		return errors.Join(content.writeTo(file), file.Close())
	})
}

// settle finds a free path, tagged by owner if need be, and creates it. A folder that is there
// under exactly that path will also do.
func (t *tree) settle(stem, extension, owner string, folder bool, create func(path string) error) (string, error) {
	for try, path := 0, stem+extension; ; try++ {
		claimant := "/" // which is no folder's path
		if folder {
			claimant = path
		}
		holder, err := t.claims.claim(path, claimant)
		switch {
		case err != nil:
			return "", err
		case holder == "":
			if err := create(path); !errors.Is(err, os.ErrExist) {
				return path, err
			}
			// This file system has its own idea of equal names, such as short names on Windows.
			if err := t.claims.put(path, "/"); err != nil {
				return "", err
			}
		case folder && holder == path:
			return path, nil
		}
		path = stem + tag(owner) + extension
		if try > 0 {
			path = stem + tag(owner) + "-" + strconv.Itoa(try) + extension
		}
	}
}

func (t *tree) finish() ([]string, error) {
	if err := errors.Join(t.root.Close(), t.claims.Close()); err != nil {
		return nil, err
	}
	if t.changes != nil {
		return []string{t.stage.folder}, t.update()
	}
	if t.inside {
		return []string{t.stage.folder}, t.stage.publishContents(t.name)
	}
	return t.stage.publish(t.name)
}
