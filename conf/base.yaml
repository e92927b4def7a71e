# Shared by every command. Results go under `out`, so Hydra makes no folders or logs of its own.
defaults:
  - _self_
  - override hydra/job_logging: none
  - override hydra/hydra_logging: none

out: runs  # root folder; each run gets a folder of its own under it

hydra:
  output_subdir: null
  run:
    dir: .
  sweep:
    dir: ${oc.env:HOME,.}/.cache/mtparity  # -m insists on writing multirun.yaml somewhere
    subdir: .
