# @package _global_
# Not the paper's recipe: the same depth, data and loss, tuned for minutes on a laptop.
recipe: fast

batch_size: 32
precision: fp32  # the recipe was tuned in it, and every device has it
compile: false   # the run is over before compiling would pay

model:
  width: 32
  heads: 1
  positions: alibi
  init: 0.18
  embedding_init: 0.1
  query_init: 0.0

optim:
  name: soap
  lr: 3.0e-3
  embedding_lr: 2.0e-3
  betas: [0.95, 0.99]
  eps: 1.0e-10
  weight_decay: 0.3  # keeps attention soft; without it, mode=single leaves some steps unlearned
  warmup: 20
  average: 0.1

eval:
  every: 25
