# Shared by the commands that write to wandb.
wandb:
  mode: auto  # auto (online if a key is configured, else offline), online, offline or disabled
  project: mtparity
  entity: null
  group: null  # a sweep fills in its own name
