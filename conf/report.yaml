# python -m mtparity.report out=DIR
defaults:
  - base
  - tracking
  - _self_

figure4_k: auto  # the values of k to draw; auto: the paper's 50, 75, 90 if all are there, else all
