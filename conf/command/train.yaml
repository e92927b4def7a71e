# @package _global_
defaults:
  - /train
  - _self_

command: train
