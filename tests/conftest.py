import os

from hypothesis import settings

os.environ.update(WANDB_MODE="offline", WANDB_ERROR_REPORTING="false")
for name in ("WANDB_API_KEY", "FORCE_COLOR"):
    os.environ.pop(name, None)

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")
