package cure

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"

	"lagwatch/internal/kafka"
)

// save writes the records that a plan passes over to a new file, one to a line, and has them on disk when it returns.
func (c *Client) save(ctx context.Context, plan *Plan, path string) error {
	file, err := os.OpenFile(path, os.O_WRONLY|os.O_CREATE|os.O_EXCL, 0o600)
	if err != nil {
		return fmt.Errorf("%w; give --save a new file in a folder that you may write to", err)
	}
	err = errors.Join(c.writeRecords(ctx, plan, file), file.Sync(), file.Close())
	if err != nil {
		return errors.Join(fmt.Errorf("the records were not saved, so nothing was changed: %w", err), os.Remove(path))
	}
	return nil
}

func (c *Client) writeRecords(ctx context.Context, plan *Plan, file *os.File) error {
	// Reading ends at an open transaction, so the records beyond one would be skipped and not saved.
	stable, err := c.offset(ctx, plan.partition(), kafka.LastStable)
	if err != nil {
		return err
	}
	if stable < plan.To {
		return fmt.Errorf("a transaction is open at offset %d; wait until it has ended", stable)
	}

	buffered := bufio.NewWriter(file)
	encoder := json.NewEncoder(buffered)
	for record, err := range c.records(ctx, plan.partition(), max(plan.From, plan.Start), plan.To) {
		if err != nil {
			return err
		}
		if record.Offset >= plan.To {
			break
		}
		if err := encoder.Encode(record); err != nil {
			return err
		}
	}
	return buffered.Flush()
}
