package folder

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"crawler/gcs"
)

// TokenVariable holds the token, ahead of all files.
const TokenVariable = "CRAWLER_TOKEN"

// ErrNoToken means that no token was found.
var ErrNoToken = errors.New("no token found: run `crawler token` on a machine of the group, and pass what it prints in " + TokenVariable + " or with --token-file")

func userTokenFile() (string, error) {
	dir, err := os.UserConfigDir()
	return filepath.Join(dir, "crawler", "token"), err
}

// Token finds the group's token: in the variable, in tokenFile if one is given,
// in the first of the folders that has one, or in the user's config folder.
func Token(tokenFile string, folders ...Folder) (string, error) {
	if token := strings.TrimSpace(os.Getenv(TokenVariable)); token != "" {
		return token, nil
	}
	if tokenFile != "" {
		return readToken(tokenFile)
	}
	var paths []string
	for _, f := range folders {
		paths = append(paths, f.file("token"))
	}
	if path, err := userTokenFile(); err == nil {
		paths = append(paths, path)
	}
	for _, path := range paths {
		if token, err := readToken(path); !errors.Is(err, fs.ErrNotExist) {
			return token, err
		}
	}
	return "", ErrNoToken
}

func readToken(path string) (string, error) {
	text, err := os.ReadFile(path)
	if err != nil {
		return "", fmt.Errorf("cannot read the token: %w", err)
	}
	// Windows tools save text with a byte order mark, and often as UTF-16.
	text, _, err = transform.Bytes(unicode.BOMOverride(unicode.UTF8.NewDecoder()), text)
	token := strings.TrimSpace(string(text))
	if err != nil || token == "" {
		return "", fmt.Errorf("%s holds no token: put in it what `crawler token` prints on a machine of the group", path)
	}
	return token, nil
}

// MakeToken makes the user's token. Where there is no config folder to keep it in, only the data folder will have it.
func MakeToken() string {
	token := gcs.NewToken()
	path, err := userTokenFile()
	if err != nil || os.MkdirAll(filepath.Dir(path), 0o700) != nil {
		return token
	}
	if temporary, err := writeBeside(path, []byte(token+"\n")); err == nil {
		_ = os.Link(temporary, path) // of two first starts at once, one wins, and both use its token
		_ = os.Remove(temporary)
	}
	if saved, err := readToken(path); err == nil {
		return saved
	}
	return token
}

// SaveToken keeps the token in the folder, for later starts and for commands.
func (c *Claim) SaveToken(token string) error { return Replace(c.file("token"), []byte(token+"\n")) }
