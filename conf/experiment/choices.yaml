# @package _global_
# How much the choices that the paper leaves open matter.
d: 40
k: 20
stop: reached # only the first crossing is compared
grid:
  model:
    width: [64, 128, 256]
    positions: [rotary, learned]
  seed: [0, 1, 2]
