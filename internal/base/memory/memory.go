// Package memory computes the memory limit of a run.
package memory

import (
	"fmt"
	"math"
	"os"
	"strings"
	"sync"

	"github.com/KimMachineGun/automemlimit/memlimit"
)

// Limit returns the memory limit in bytes: chosen if it is positive, and otherwise three quarters of the available memory.
func Limit(chosen int64) int64 {
	if chosen > 0 {
		return chosen
	}
	return available() / 4 * 3
}

// available is the minimum of the machine's memory, the container's limit, and on Linux the memory that was free at the first call.
var available = sync.OnceValue(func() int64 {
	available := uint64(math.MaxInt64)
	for _, provider := range []memlimit.Provider{memlimit.FromSystem, memlimit.FromCgroup, freeOnLinux} {
		if bytes, err := provider(); err == nil {
			available = min(available, bytes)
		}
	}
	return int64(available)
})

func freeOnLinux() (uint64, error) {
	info, _ := os.ReadFile("/proc/meminfo") // without it, the scan fails
	_, after, _ := strings.Cut(string(info), "MemAvailable:")
	var kibibytes uint64
	_, err := fmt.Sscan(after, &kibibytes)
	return kibibytes << 10, err
}
