# @package _global_
# The control for Figure 5: with d = k there is no support to find, only ones to count.
d: ${k}
mode: multi
grid:
  k: [10, 25, 50, 75, 90]
  seed: [0, 1, 2]
