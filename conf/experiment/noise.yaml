# @package _global_
# The transformer's samples and accuracy against noise, in both modes. Use with recipe=fast.
d: 40
k: 20
max_steps: 3000
grid:
  noise: [0, 0.025, 0.05, 0.1, 0.15]
  mode: [single, multi]
  seed: [0, 1, 2]
