# @package _global_
# Algorithm 2 against the rate of Theorem 8, under uniform and adversarial thinkers.
defaults:
  - override /command: recover

grid:
  d: [50, 200]
  k: [10, 40]
  noise: [0, 0.2]
  thinkers:
    choice: [uniform, adversary]
