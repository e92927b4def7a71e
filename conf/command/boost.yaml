# @package _global_
defaults:
  - /boost
  - _self_

command: boost
slurm:
  gpus: 0
