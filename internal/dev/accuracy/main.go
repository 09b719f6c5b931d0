// Command accuracy measures diagnosis and job verdicts on seeded scenarios of the simulator.
// It prints a confusion table and four figures, and fails if one misses its target.
package main

import (
	"flag"
	"fmt"
	"os"
	"runtime"

	"golang.org/x/sync/errgroup"

	"railscope/internal/sim"
)

// heldOut is the first of the seeds that are reported on. Tune on those below it.
const heldOut = 1_000_000

func main() {
	first := flag.Uint64("first", heldOut, "the first seed; to tune, use seeds below the default")
	count := flag.Int("count", 500, "how many scenarios to run")
	misses := flag.Bool("misses", false, "describe each scenario that went wrong")
	flag.Parse()
	if *count < 1 || flag.NArg() > 0 {
		fmt.Fprintln(os.Stderr, "accuracy: -count must be at least 1, and there are no arguments; see -help")
		os.Exit(2)
	}
	outcomes, err := playAll(*first, *count)
	if err != nil {
		fmt.Fprintln(os.Stderr, "accuracy:", err)
		os.Exit(1)
	}
	var card scorecard
	for _, o := range outcomes {
		wrong := card.add(o)
		if *misses && len(wrong) > 0 {
			describe(os.Stdout, o, wrong)
		}
	}
	fmt.Printf("%d simulated scenarios, seeds %d to %d\n\n", *count, *first, *first+uint64(*count)-1)
	if !card.print(os.Stdout) {
		os.Exit(1)
	}
}

func playAll(first uint64, count int) ([]outcome, error) {
	outcomes := make([]outcome, count)
	var group errgroup.Group
	group.SetLimit(runtime.GOMAXPROCS(0))
	for i := range outcomes {
		group.Go(func() (err error) {
			seed := first + uint64(i)
			outcomes[i], err = play(sim.Random(seed))
			if err != nil {
				return fmt.Errorf("seed %d: %w", seed, err)
			}
			return nil
		})
	}
	return outcomes, group.Wait()
}
