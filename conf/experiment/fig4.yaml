# @package _global_
# Figure 4: accuracy against steps.
align: true
grid:
  k: [50, 75, 90]
  mode: [single, multi]
  seed: [0, 1, 2]
