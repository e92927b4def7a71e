# python -m mtparity.train key=value ...
# The values here are the paper's recipe; conf/recipe/ holds what another recipe changes.
defaults:
  - base
  - task
  - tracking
  - _self_
  - recipe: paper  # paper or fast

batch_size: 256   # fresh examples in each step
max_steps: 30000  # give up here; a larger value continues the run
min_steps: 0      # go on at least this far, whatever `stop` says
stop: settled     # settled, reached (the first crossing) or never (at max_steps)
save_seconds: 30  # time between checkpoints

device: auto     # auto (CUDA if present), cpu, cuda or cuda:N
precision: auto  # auto (bf16 where native, else fp32), bf16, fp32 or tf32 (CUDA only)
compile: auto    # auto (once the run is long enough to gain), true or false

model:
  depth: 4
  width: 128
  heads: 4
  # Positions are always learned. rotary adds rotary attention; alibi makes the first block
  # prefer nearby positions; learned adds nothing, which is plain GPT-2.
  positions: rotary
  rotary_base: 10000    # the larger, the slower the last pair of channels turns
  init: 0.02            # deviation of the initial weights
  embedding_init: null  # the same for the embeddings and the head; null: as init
  query_init: null      # the same for the queries; null: as init; 0 starts attention uniform

optim:
  name: adamw  # or soap, for the blocks' matrices and the positions, with AdamW for the rest
  lr: 1.0e-4
  embedding_lr: null  # for all but the blocks' matrices; null: as lr
  betas: [0.9, 0.999]
  eps: 1.0e-8
  weight_decay: 0.01
  warmup: 0     # steps over which the rate rises from zero; it is constant afterwards
  average: 0.0  # evaluate the weights averaged over about this share of the latest steps

eval:
  every: auto       # steps between evaluations; auto: 3% of the steps so far, at least 10
  size: 2048        # test inputs
  threshold: 0.95   # the accuracy to exceed
  settle: 5         # a run has settled after this many evaluations in a row above the threshold
  early_exit: true  # end an evaluation once its errors rule out the threshold
