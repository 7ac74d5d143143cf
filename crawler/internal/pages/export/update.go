package export

import (
	"bufio"
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"strings"
)

// A folder that is kept up to date has a list of the files that were written to it: a heading, and then a line
// for each with the hash of its content and its path. No page gets a name that starts with a dot.
const (
	listName    = ".crawler-export"
	listHeading = "crawler export 1, format "

	maxNamedForeign = 10
)

// Changes is what an update did to a folder.
type Changes struct {
	Added     int64 `json:"added"`
	Changed   int64 `json:"changed"`
	Removed   int64 `json:"removed"`
	Unchanged int64 `json:"unchanged"`
	// Foreign counts the files that were left alone although they are out of date, as something else has written them.
	Foreign      int64    `json:"foreign"`
	ForeignNames []string `json:"foreign_names,omitempty"` // the first few
}

func (c *Changes) noteForeign(name string) {
	c.Foreign++
	if len(c.ForeignNames) < maxNamedForeign {
		c.ForeignNames = append(c.ForeignNames, name)
	}
}

// checkList refuses a folder that holds an export of another format.
func checkList(folder, format string) error {
	file, err := os.Open(filepath.Join(folder, listName))
	if errors.Is(err, fs.ErrNotExist) {
		return nil
	} else if err != nil {
		return err
	}
	defer file.Close()
	heading, _ := bufio.NewReader(io.LimitReader(file, 256)).ReadString('\n')
	if heading != "" && heading != listHeading+format+"\n" {
		return fmt.Errorf("%s holds an export of another format than %s: choose another folder with -o", folder, format)
	}
	return nil
}

// update makes a folder the same as a tree on the stage within it. It replaces or removes a file only
// if the list has it with its present content. A file gets its line before it gets its
// name, so an update that is cut short leaves none that the next would take for somebody else's.
type update struct {
	*Changes
	root *os.Root
	tree string // within root
	list *os.File
	next *bufio.Writer // the list as it will be
	// known has the lines of the list, and the paths of the tree.
	known diskMap
}

func (t *tree) update() (err error) {
	u := update{Changes: t.changes, tree: path.Join(filepath.Base(t.stage.temporary), t.name+partial)}
	u.root, err = os.OpenRoot(t.stage.folder)
	if err != nil {
		return err
	}
	defer u.root.Close()
	u.known, err = openDiskMap(t.stage.path("known"))
	if err != nil {
		return err
	}
	defer u.known.index.Close()
	u.list, err = u.root.OpenFile(listName, os.O_RDWR|os.O_CREATE|os.O_APPEND, 0o666)
	if err != nil {
		return err
	}
	defer u.list.Close()
	next, err := os.Create(t.stage.path(listName))
	if err != nil {
		return err
	}
	defer next.Close()
	u.next = bufio.NewWriter(next)
	if err := u.run(listHeading + t.format + "\n"); err != nil {
		return err
	}
	if err := errors.Join(u.next.Flush(), next.Sync(), next.Close(), u.list.Close()); err != nil {
		return err
	}
	return os.Rename(next.Name(), filepath.Join(t.stage.folder, listName))
}

func (u *update) run(heading string) error {
	_, _ = u.next.WriteString(heading) // Flush reports it
	if info, err := u.list.Stat(); err != nil || info.Size() > 0 {
		heading = "\n" // the last line may have been cut short
	}
	if _, err := u.list.WriteString(heading); err != nil {
		return err
	}
	err := u.eachListed(func(hash, name string) error { return u.known.put([]byte(hash+" "+name), []byte{1}) })
	if err == nil {
		err = u.eachStaged(func(name string) error { return u.known.put([]byte("/"+name), []byte{1}) })
	}
	if err == nil { // first, as a new folder may need the name of an old file
		err = u.eachListed(u.removeIfGone)
	}
	if err == nil {
		err = u.eachStaged(u.publish)
	}
	return err
}

func (u *update) eachListed(visit func(hash, name string) error) error {
	lines := bufio.NewScanner(io.NewSectionReader(u.list, 0, 1<<62))
	for lines.Scan() {
		if hash, name, _ := strings.Cut(lines.Text(), " "); len(hash) == 2*sha256.Size && name != "" {
			if err := visit(hash, name); err != nil {
				return err
			}
		}
	}
	return lines.Err()
}

func (u *update) eachStaged(visit func(name string) error) error {
	return fs.WalkDir(u.root.FS(), u.tree, func(staged string, entry fs.DirEntry, err error) error {
		if err != nil || entry.IsDir() {
			return err
		}
		return visit(strings.TrimPrefix(staged, u.tree+"/"))
	})
}

// hashOf is "" if there is no such file, and otherwise no hash if it is not a plain one that can be read.
func (u *update) hashOf(name string) string {
	const other = "other"
	info, err := u.root.Lstat(name)
	if errors.Is(err, fs.ErrNotExist) {
		return ""
	} else if err != nil || !info.Mode().IsRegular() {
		return other
	}
	file, err := u.root.Open(name)
	if err != nil {
		return other
	}
	defer file.Close()
	hash := sha256.New()
	if _, err := io.Copy(hash, file); err != nil {
		return other
	}
	return hex.EncodeToString(hash.Sum(nil))
}

func (u *update) removeIfGone(hash, name string) error {
	if u.known.get([]byte("/"+name)) != nil || u.hashOf(name) != hash {
		return nil
	}
	if err := u.root.Remove(name); err != nil {
		return err
	}
	u.Removed++
	for folder := path.Dir(name); folder != "."; folder = path.Dir(folder) {
		if info, err := u.root.Lstat(folder); err != nil || !info.IsDir() || u.root.Remove(folder) != nil { // only if it is empty
			break
		}
	}
	return nil
}

func (u *update) publish(name string) error {
	staged := path.Join(u.tree, name)
	hash, present := u.hashOf(staged), u.hashOf(name)
	line := hash + " " + name + "\n"
	switch {
	case present == hash:
		u.Unchanged++
		_, err := u.next.WriteString(line)
		return err
	case present == "":
		u.Added++
	case u.known.get([]byte(present+" "+name)) != nil:
		u.Changed++
	default:
		u.noteForeign(name)
		return nil
	}
	_, _ = u.next.WriteString(line) // Flush reports it
	if _, err := u.list.WriteString(line); err != nil {
		return err
	}
	return cmp.Or(u.root.MkdirAll(path.Dir(name), 0o777), u.root.Rename(staged, name))
}
