package render

import (
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
)

// ErrNoBrowser says what to install.
var ErrNoBrowser = errors.New("found no Chromium or Chrome: install one (on Debian, `apt install chromium`), or name it with --browser PATH")

// Find returns the program that the user has named, or for "" one that is installed.
func Find(named string) (string, error) {
	if named != "" {
		path, err := exec.LookPath(named)
		if err != nil {
			return "", fmt.Errorf("--browser names no program (%w): install Chromium or Chrome, and give its path", err)
		}
		return filepath.Abs(path)
	}
	for _, name := range usualNames() {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", ErrNoBrowser
}

// usualNames begins with the builds that have no user interface, as they cost less.
func usualNames() []string {
	names := []string{"chromium-headless-shell", "chrome-headless-shell", "chromium", "chromium-browser", "google-chrome", "google-chrome-stable", "chrome"}
	switch runtime.GOOS {
	case "darwin":
		names = append(names, "/Applications/Chromium.app/Contents/MacOS/Chromium", "/Applications/Google Chrome.app/Contents/MacOS/Google Chrome")
	case "windows":
		for _, folder := range []string{"ProgramFiles", "ProgramFiles(x86)", "LocalAppData"} {
			names = append(names, filepath.Join(os.Getenv(folder), `Google\Chrome\Application\chrome.exe`))
		}
	}
	return names
}
