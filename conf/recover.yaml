# python -m mtparity.recover key=value ...
# The samples that a learner needs to recover the support exactly.
defaults:
  - base
  - task
  - _self_

learner: correlation  # correlation (Algorithm 2), stepwise (Remark 11.2) or least_squares
trials: 200           # each with its own support, thinkers and samples
threshold: 0.95       # the share of trials that must recover the support
max_samples: 100000   # give up here
