# @package _global_
# The learners for many thinkers against k. For the third: learner=stepwise mode=single.
defaults:
  - override /command: recover

grid:
  k: [10, 25, 50, 75, 90]
  learner: [correlation, least_squares]
