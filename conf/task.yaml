# The data, shared by train, sweep and recover.
d: 100       # input bits
k: 50        # bits in the hidden support
mode: multi  # single: one order of the support; multi: many orders; e2e: the answer alone
seed: 0      # fixes the support, the thinkers, the initial weights, the batches and the test set
noise: 0.0   # chance that a step of the chain is flipped; flips propagate (below 0.5)

thinkers:             # who writes the chains in mode=multi
  pool: all           # all k! orders, or the size of a fixed pool
  choice: uniform     # uniform, zeros_first or adversary (mtparity/task/thinkers.py)
  identities: hidden  # given: the learner is told which thinker of the pool wrote each chain
