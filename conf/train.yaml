# python -m mtparity.train key=value ...
# The values here are the paper's recipe; conf/recipe/ holds what another recipe changes.
defaults:
  - command
  - task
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
  positions: rotary   # rotary: learned positions plus rotary attention; learned: plain GPT-2
  rotary_base: 10000  # the slowest pair of channels turns about once in 2π times this
  init: 0.02          # deviation of the initial weights

optim:  # AdamW
  lr: 1.0e-4
  betas: [0.9, 0.999]
  eps: 1.0e-8
  weight_decay: 0.01

eval:
  every: auto       # steps between evaluations; auto: 3% of the steps so far, at least 10
  size: 2048        # test inputs
  threshold: 0.95   # the accuracy to exceed
  settle: 5         # a run has settled after this many evaluations in a row above the threshold
  early_exit: true  # end an evaluation once its errors already rule out the threshold

wandb:
  mode: auto  # auto (online if a key is configured, else offline), online, offline or disabled
  project: mtparity
  entity: null
  group: null  # a sweep fills in its own name
