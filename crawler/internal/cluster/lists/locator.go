package lists

import (
	"bufio"
	"context"
	"errors"
	"os"

	"crawler/crawler/internal/content/seeds"
	"crawler/gcs/bulk"
	"crawler/scheduler/weburl"
)

// Locator returns the file of a list. On a running node it first fetches one that is missing.
type Locator func(context.Context, bulk.Hash) (string, error)

// EachSeed visits the seeds of a list.
func (locate Locator) EachSeed(ctx context.Context, list bulk.Hash, visit func(seeds.Seed)) error {
	return locate.eachLine(ctx, list, func(line []byte) { visit(seeds.ParseLine(line)) })
}

func (locate Locator) eachLine(ctx context.Context, list bulk.Hash, visit func([]byte)) error {
	path, err := locate(ctx, list)
	if err != nil {
		return err
	}
	file, err := os.Open(path)
	if err != nil {
		return err
	}
	defer file.Close()
	lines := bufio.NewScanner(file)
	lines.Buffer(make([]byte, 64<<10), 2*weburl.MaxLength)
	for ctx.Err() == nil && lines.Scan() {
		visit(lines.Bytes())
	}
	return errors.Join(lines.Err(), ctx.Err())
}
