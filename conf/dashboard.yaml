# python -m mtparity.dashboard wandb.entity=TEAM
defaults:
  - base
  - tracking
  - _self_
