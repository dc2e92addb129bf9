package display

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// Count returns n with thousands separators, as in "1,204".
func Count[T int | int64](n T) string { return humanize.Comma(int64(n)) }

// Plural returns a count and its noun, as in "1 node" and "1,204 nodes".
func Plural[T int | int64](n T, noun string) string {
	switch {
	case n == 1:
	case strings.HasSuffix(noun, "ry"):
		noun = strings.TrimSuffix(noun, "y") + "ies"
	default:
		noun += "s"
	}
	return Count(n) + " " + noun
}

// Short abbreviates n in the style of parameter counts, as in "109.5M".
func Short(n int64) string { return ShortFloat(float64(n)) }

// ShortFloat is like [Short] for a count that may not fit an integer.
func ShortFloat(n float64) string {
	if n < 1000 {
		return strconv.FormatFloat(n, 'f', 0, 64)
	}
	value := n
	for _, unit := range "KMBT" {
		if value /= 1000; value < 999.95 {
			return fmt.Sprintf("%.1f%c", value, unit)
		}
	}
	return fmt.Sprintf("%.1e", n)
}

// Bytes returns a size in binary units, as in "418 MiB".
func Bytes(n int64) string { return humanize.IBytes(uint64(max(n, 0))) }

// Float returns the shortest text that reads back as v.
func Float(v float64) string { return strconv.FormatFloat(v, 'g', -1, 64) }

// Approx returns v with four significant digits.
func Approx(v float64) string { return strconv.FormatFloat(v, 'g', 4, 64) }

// List joins the first few items with commas and counts the rest.
func List(items []string, limit int) string {
	if len(items) <= limit {
		return strings.Join(items, ", ")
	}
	return fmt.Sprintf("%s and %s more", strings.Join(items[:limit], ", "), Count(len(items)-limit))
}

// Duration returns a time with about three digits, as in "41.3 ms".
func Duration(d time.Duration) string {
	switch seconds := d.Seconds(); {
	case seconds >= 99.95:
		return fmt.Sprintf("%.0f s", seconds)
	case seconds >= 0.9995:
		return fmt.Sprintf("%.3g s", seconds)
	case seconds >= 1e-4:
		return fmt.Sprintf("%.3g ms", 1e3*seconds)
	default:
		return fmt.Sprintf("%.3f ms", 1e3*seconds)
	}
}

// Percent formats part/whole as a percentage. It never rounds to 0% or 100%.
func Percent(part, whole float64) string {
	switch percent := 100 * part / whole; {
	case part == 0:
		return "0%"
	case percent < 1:
		return "<1%"
	case percent > 99 && part < whole:
		return ">99%"
	default:
		return fmt.Sprintf("%.0f%%", percent)
	}
}
