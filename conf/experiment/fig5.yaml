# @package _global_
# Figure 5: samples to 95% against k.
grid:
  k: [10, 25, 50, 75, 90]
  mode: [single, multi]
  seed: [0, 1, 2]
