# @package _global_
# Does bf16 change the threshold, or the swings around it? Needs hardware with native bf16.
d: 40
k: 20
grid:
  precision: [fp32, bf16]
  seed: [0, 1, 2]
