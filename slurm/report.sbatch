#!/usr/bin/env bash
# Draws the report once a sweep has ended. `launcher=slurm` submits this file for you. By hand:
#
#   sbatch --dependency=afterany:JOB_ID slurm/report.sbatch out=runs
#
#SBATCH --job-name=mtparity-report
#SBATCH --time=00:10:00
#SBATCH --mem=2G

set -eo pipefail
eval "${MTPARITY_SETUP:-}"
exec "${MTPARITY_PYTHON:-python}" -m mtparity.report "$@"
