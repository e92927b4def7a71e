#!/usr/bin/env bash
# One task of a sweep. `launcher=slurm` submits this file for you. By hand:
#
#   python -m mtparity.sweep experiment=fig5 dry_run=true    # its last line gives the range
#   sbatch --array=0-29 slurm/sweep.sbatch experiment=fig5
#
# On CPU nodes, add --gres=none before the file name and slurm.gpus=0 after it.
#
#SBATCH --job-name=mtparity
#SBATCH --gres=gpu:1
#SBATCH --time=04:00:00
#SBATCH --mem=8G
#SBATCH --requeue
#SBATCH --open-mode=append
# Warn a minute before the time limit, which leaves time to save and requeue.
#SBATCH --signal=B:USR1@60

set -eo pipefail

# Set-up lines, such as `module load cuda`, go here or in the key slurm.setup.
eval "${MTPARITY_SETUP:-}"

# exec, so that Slurm's signals reach Python instead of this shell.
exec "${MTPARITY_PYTHON:-python}" -m mtparity.sweep launcher=task "$@"
