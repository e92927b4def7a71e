# @package _global_
# The transformer's samples against the number of thinkers, from 1 to k!. Use with recipe=fast.
d: 40
k: 20
max_steps: 5000
grid:
  thinkers:
    pool: [1, 2, 4, 16, 256, 4096, all]
  seed: [0, 1, 2]
