package cli

import (
	"fmt"
	"os"
	"strings"
	"sync"
	"time"

	"github.com/charmbracelet/x/ansi"
	"github.com/charmbracelet/x/term"
	"github.com/spf13/cobra"
)

// A progressBar redraws one line on a terminal, starting after a short delay. The elapsed time advances even during a slow step.
type progressBar struct {
	mutex       sync.Mutex
	stage       string
	done, total int64

	isShown bool
	stop    chan struct{}
	drawing sync.WaitGroup
}

// newProgressBar starts a bar, which the caller must clear before printing anything else.
func newProgressBar(cmd *cobra.Command) *progressBar {
	b := &progressBar{stop: make(chan struct{})}
	if out, isFile := cmd.ErrOrStderr().(*os.File); isFile && term.IsTerminal(out.Fd()) && os.Getenv("TERM") != "dumb" {
		b.isShown = true
		b.drawing.Go(func() { b.draw(cmd, out) })
	}
	return b
}

// set updates the bar. A total of 0 means that the length of the stage is unknown.
func (b *progressBar) set(stage string, done, total int64) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	b.stage, b.done, b.total = stage, done, total
}

func (b *progressBar) clear() {
	close(b.stop)
	b.drawing.Wait()
}

func (b *progressBar) draw(cmd *cobra.Command, terminal *os.File) {
	const delay, interval = 500 * time.Millisecond, 100 * time.Millisecond
	start, glyphs := time.Now(), [2]string{"█", "░"}
	if drawsASCII(cmd) {
		glyphs = [2]string{"#", "."}
	}
	for wait := delay; ; wait = interval {
		select {
		case <-b.stop:
			if wait != delay {
				cmd.PrintErr("\r", ansi.EraseLineRight)
			}
			return
		case <-time.After(wait):
			line := b.line(glyphs, time.Since(start))
			if width, _, _ := term.GetSize(terminal.Fd()); width > 0 {
				line = ansi.Truncate(line, width-3, "") // the terminal's echo of ctrl+c must not wrap
			}
			cmd.PrintErr("\r", line, ansi.EraseLineRight)
		}
	}
}

func (b *progressBar) line(glyphs [2]string, elapsed time.Duration) string {
	const width = 24
	b.mutex.Lock()
	defer b.mutex.Unlock()
	line := b.stage
	if b.total > 0 {
		fraction := min(float64(b.done)/float64(b.total), 1)
		filled := int(fraction * width)
		line += fmt.Sprintf("  %s%s %3d%%", strings.Repeat(glyphs[0], filled), strings.Repeat(glyphs[1], width-filled), int(100*fraction))
	}
	return fmt.Sprintf("%s  %s  (ctrl+c stops)", line, elapsed.Truncate(time.Second))
}
