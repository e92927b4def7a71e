# python -m mtparity.sweep experiment=fig5 key=value ...
# Every key of the swept command works here too, and applies to all runs.
defaults:
  - _self_
  - command: train    # train, recover or boost
  - experiment: null  # a file of conf/experiment/

grid: {}         # a list of values for any key: grid.k=[10,50] grid.model.width=[64,128]
align: false     # run all seeds of a cell to the step at which the last of them settled
dry_run: false   # list what would be done, and do nothing
launcher: local  # local, slurm, or task (inside a job array; see slurm/sweep.sbatch)
workers: auto    # runs at once; auto: one a core, or runs_per_gpu on each card
runs_per_gpu: 4

slurm:
  partition: null
  account: null
  gpus: 1            # for each task; 0 for CPU nodes
  cpus: auto         # for each task; auto: one for each of its runs
  time: "04:00:00"   # for each attempt; a task that runs out saves and is requeued
  memory: 8G         # for each task
  concurrency: null  # most tasks running at once
  runs_per_task: 1   # runs that share a task and its cards
  max_requeues: 20
  setup: []          # shell lines to run first, such as "module load cuda"
  options: []        # anything else for sbatch, such as "--qos=long"
  python: null       # the interpreter on the nodes; null: the one that submits
  offset: 0          # with plain sbatch: added to the array index
