# python -m mtparity.status out=DIR
defaults:
  - base
  - _self_
