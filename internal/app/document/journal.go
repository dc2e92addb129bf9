package document

import (
	"cmp"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"slices"

	"github.com/gofrs/flock"

	"onnxtui/codec"
	"onnxtui/internal/app/command"
	"onnxtui/model"
)

// journalFormat is the version of the format of a journal's folder.
const journalFormat = 1

// The files in a journal's folder. The folder also holds copies of the files that commands have read.
const recordName, lockName = "journal.json", "lock"

// modelName is the file in the folder of a copied model.
const modelName = "copied-model.onnx"

// A journalRecord holds the steps since the last save. Commands are written as in a script.
type journalRecord struct {
	Format  int            `json:"format"`
	Path    string         `json:"path"`
	Stamp   string         `json:"stamp"`
	Steps   []recordedStep `json:"steps"`
	Applied int            `json:"applied"` // how many of the steps are not undone
}

func (r journalRecord) isValid() bool {
	return r.Format == journalFormat && r.Applied >= 0 && r.Applied <= len(r.Steps)
}

type recordedStep struct {
	Summary string         `json:"summary"`
	Lines   []recordedLine `json:"lines"`
	Exact   []recordedLine `json:"exact"`
}

type recordedLine struct {
	Command string `json:"command"`
	Content string `json:"content,omitzero"` // the name of the copy of the file that the command read
	Model   string `json:"model,omitzero"`   // the name of a folder with the copy of a model and its data
}

// A Journal stores unsaved edits on disk, for recovery after a crash. Each process has its own folder, and holds a lock on it. The zero
// Journal is ready to use. A Journal is not safe for concurrent use.
type Journal struct {
	folder string
	lock   *flock.Flock
	copies map[*byte]string // the name of each copy, by the address of its content
	models map[*model.Model]string
}

func fileStamp(path string) string {
	info, err := os.Stat(path)
	if err != nil {
		return ""
	}
	return fmt.Sprint(info.Size(), " ", info.ModTime().UnixNano())
}

// journalLocation returns the folder that holds all journals, and the name prefix of the journals of one model.
func journalLocation(path string) (folder, prefix string, err error) {
	state := os.Getenv("XDG_STATE_HOME")
	if !filepath.IsAbs(state) {
		home, err := os.UserHomeDir()
		if err != nil {
			return "", "", err
		}
		state = filepath.Join(home, ".local", "state")
	}
	parent, err := filepath.Abs(filepath.Dir(path))
	if err == nil {
		parent, err = filepath.EvalSymlinks(parent)
	}
	sum := sha256.Sum256([]byte(filepath.Join(parent, filepath.Base(path))))
	return filepath.Join(state, "onnxtui", "recovery"), fmt.Sprintf("%x-", sum[:12]), err
}

var errLocked = errors.New("another onnxtui process has the journal")

// lockJournal locks a journal's folder. It fails if another process holds the lock.
func lockJournal(folder string) (*Journal, error) {
	lock := flock.New(filepath.Join(folder, lockName))
	if locked, err := lock.TryLock(); !locked {
		return nil, cmp.Or(err, errLocked)
	}
	return &Journal{folder, lock, map[*byte]string{}, map[*model.Model]string{}}, nil
}

// ErrBeforeSave is the error for a model that cannot be rebuilt from the saved file and commands, because undo went past the save.
var ErrBeforeSave = errors.New("this goes back past the last save")

// Write writes d's unsaved steps to the journal.
func (j *Journal) Write(d Document) error {
	base := d.savedStepCount()
	switch {
	case d.path == "" || !d.Dirty():
		return j.Discard()
	case base < 0 || d.applied < base:
		return errors.Join(ErrBeforeSave, j.Discard())
	}
	err := j.open(d.path)
	r := journalRecord{journalFormat, command.Quote(d.path), d.stamp, nil, d.applied - base}
	for _, step := range d.steps[base:] {
		recorded := recordedStep{Summary: step.Summary}
		if err == nil {
			recorded.Lines, err = j.recordLines(step.Lines)
		}
		if err == nil {
			recorded.Exact, err = j.recordLines(step.Exact)
		}
		r.Steps = append(r.Steps, recorded)
	}
	data, _ := json.Marshal(r) // strings and numbers always encode
	if err == nil {
		err = j.write(recordName, data)
	}
	if err == nil {
		j.dropUnusedCopies(d.steps[base:])
	}
	return err
}

// dropUnusedCopies removes the file copies that no step uses. At each pause, a training run replaces its undo step with one that has the
// new weights, so the old copies would otherwise fill the disk and the memory.
func (j *Journal) dropUnusedCopies(steps []Step) {
	used, names := map[*byte]string{}, map[string]bool{}
	for _, step := range steps {
		for _, l := range slices.Concat(step.Lines, step.Exact) {
			if len(l.Content) > 0 {
				name := j.copies[&l.Content[0]]
				used[&l.Content[0]], names[name] = name, true
			}
		}
	}
	for _, name := range j.copies {
		if !names[name] {
			os.Remove(filepath.Join(j.folder, name)) // on failure, the copy is removed later with the folder
		}
	}
	j.copies = used
}

func (j *Journal) open(path string) error {
	if j.lock != nil {
		return nil
	}
	all, prefix, err := journalLocation(path)
	if err == nil {
		err = os.MkdirAll(all, 0o700)
	}
	var folder string
	if err == nil {
		folder, err = os.MkdirTemp(all, prefix)
	}
	if err != nil {
		return err
	}
	own, err := lockJournal(folder)
	if err == nil {
		*j = *own
	}
	return err
}

func (j *Journal) recordLines(lines []command.Line) (recorded []recordedLine, err error) {
	for _, l := range lines {
		name := ""
		if len(l.Content) > 0 {
			if name = j.copies[&l.Content[0]]; name == "" {
				name = fmt.Sprintf("%x", sha256.Sum256(l.Content))
				if err := j.write(name, l.Content); err != nil {
					return nil, err
				}
				j.copies[&l.Content[0]] = name
			}
		}
		if l.Loaded != nil && j.models[l.Loaded] == "" {
			if j.models[l.Loaded], err = j.copyModel(l.Loaded); err != nil {
				return nil, err
			}
		}
		recorded = append(recorded, recordedLine{l.String(), name, j.models[l.Loaded]})
	}
	return recorded, nil
}

// copyModel returns the name of a new folder that holds a model and its data files.
func (j *Journal) copyModel(m *model.Model) (string, error) {
	folder, err := os.MkdirTemp(j.folder, "model")
	if err != nil {
		return "", err
	}
	if err := codec.Save(m, filepath.Join(folder, modelName)); err != nil {
		return "", errors.Join(err, os.RemoveAll(folder))
	}
	return filepath.Base(folder), nil
}

// write replaces a file atomically.
func (j *Journal) write(name string, data []byte) error {
	f, err := os.CreateTemp(j.folder, "new")
	if err != nil {
		return err
	}
	defer os.Remove(f.Name())
	_, err = f.Write(data)
	if err = errors.Join(err, f.Sync(), f.Close()); err != nil {
		return err
	}
	return os.Rename(f.Name(), filepath.Join(j.folder, name))
}

// Discard removes the journal's folder. The Journal can be used again.
func (j *Journal) Discard() error {
	if j.lock == nil {
		return nil
	}
	// Remove the record while the lock is held, and the lock file after it is closed, as Windows requires.
	folder := j.folder
	_ = os.Remove(filepath.Join(folder, recordName))
	j.Release()
	return os.RemoveAll(folder)
}

// Release releases the lock, and leaves the journal for a later process to recover.
func (j *Journal) Release() {
	if j.lock != nil {
		_ = j.lock.Close()
	}
	*j = Journal{}
}
