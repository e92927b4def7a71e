"""A grid of runs: what it still owes, and the launchers that work it off."""
