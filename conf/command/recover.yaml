# @package _global_
defaults:
  - /recover
  - _self_

command: recover
slurm:
  gpus: 0
