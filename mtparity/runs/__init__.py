"""What a run leaves behind: its folder, and the mirror of it in wandb."""
