package document

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/model"
)

// A Recovery is the journal of a process that ended with unsaved edits. It stays locked until Discard or Release is called.
type Recovery struct {
	*Journal
	Time      time.Time
	Summaries []string

	// Changed is set if the file has changed since the edits were made.
	Changed bool

	record journalRecord

	// These are set during a replay.
	commands command.Table
	loaded   map[string]*model.Model // by the name of its folder
}

// journalRecords returns the paths of all journal records for d's file.
func journalRecords(d Document) (paths []string) {
	all, prefix, err := journalLocation(d.path)
	if d.path == "" || err != nil {
		return nil
	}
	entries, _ := os.ReadDir(all) // if the folder is missing, there are no journals
	for _, e := range entries {
		path := filepath.Join(all, e.Name(), recordName)
		if _, err := os.Stat(path); err == nil && strings.HasPrefix(e.Name(), prefix) {
			paths = append(paths, path)
		}
	}
	return paths
}

// HasLockedJournal reports whether a running process has unsaved edits to d's file. That process may belong to a dropped connection that
// the SSH server has not closed yet. Call it before [FindRecoveries], which locks the journals that it returns.
func HasLockedJournal(d Document) bool {
	return slices.ContainsFunc(journalRecords(d), func(path string) bool {
		j, err := lockJournal(filepath.Dir(path))
		if err == nil {
			j.Release()
		}
		return errors.Is(err, errLocked)
	})
}

// FindRecoveries returns the journals that other processes left for d's file, the newest first. It skips journals of a later format, and
// does not change them.
func FindRecoveries(d Document) (found []Recovery) {
	for _, path := range journalRecords(d) {
		info, err := os.Stat(path)
		if err != nil {
			continue
		}
		r := Recovery{Time: info.ModTime()}
		if r.Journal, err = lockJournal(filepath.Dir(path)); err != nil {
			continue
		}
		data, err := os.ReadFile(path)
		if err != nil || json.Unmarshal(data, &r.record) != nil || !r.record.isValid() {
			r.Release()
			continue
		}
		for _, step := range r.record.Steps[:r.record.Applied] {
			r.Summaries = append(r.Summaries, step.Summary)
		}
		r.Changed = r.record.Stamp != d.stamp
		found = append(found, r)
	}
	slices.SortFunc(found, func(a, b Recovery) int { return b.Time.Compare(a.Time) })
	return found
}

// Replay applies the edits to d, which must be freshly opened. Steps that no longer apply are skipped and described. Undone steps are
// restored for redo only if the file is unchanged.
func (r Recovery) Replay(ctx context.Context, d Document, progress codec.Progress) (next Document, skipped []string, err error) {
	var steps []Step
	r.commands, r.loaded = command.Edits(), map[string]*model.Model{}
	for _, recorded := range r.record.Steps {
		step := Step{Summary: recorded.Summary}
		if step.Lines, err = r.parse(recorded.Lines); err == nil {
			step.Exact, err = r.parse(recorded.Exact)
		}
		if err == nil && len(step.Lines) == 0 {
			err = command.ErrBlank
		}
		if err != nil {
			return d, nil, fmt.Errorf("the journal in %s is damaged, and is left there: %w", r.folder, err)
		}
		steps = append(steps, step)
	}
	next, skipped = d.replay(ctx, steps[:r.record.Applied], !r.Changed, progress)
	if applied := next.applied; !r.Changed {
		next, _ = next.replay(ctx, steps[r.record.Applied:], true, progress)
		next.applied = applied
	}
	return next, skipped, ctx.Err()
}

func (r Recovery) parse(recorded []recordedLine) (lines []command.Line, err error) {
	for _, line := range recorded {
		l, err := r.commands.Parse(line.Command)
		if err == nil && l.Command.Name == "meta set" && l.Args[1] == "" && line.Content == "" && strings.Contains(line.Command, "file=") {
			// An older onnxtui, without the file= option, wrote this line, so "file=…" is the metadata value itself.
			if literal, err := r.commands.Parse(line.Command + " file="); err == nil && literal.Args[1] != "" {
				l = literal
			}
		}
		if err == nil && line.Model != "" && r.loaded[line.Model] == nil {
			r.loaded[line.Model], err = codec.Load(filepath.Join(r.folder, filepath.Base(line.Model), modelName))
		}
		l.Loaded = r.loaded[line.Model]
		if err == nil && line.Content != "" {
			l.Content, err = os.ReadFile(filepath.Join(r.folder, filepath.Base(line.Content)))
		}
		if err != nil {
			return nil, err
		}
		lines = append(lines, l)
	}
	return lines, nil
}
