# python -m mtparity.boost key=value ...
# Algorithm 1 on a random depth-2 threshold circuit.
defaults:
  - base
  - _self_

inputs: 20          # input bits of the circuit
gates: 4            # hidden gates; they give gates! * 2^gates thinkers
max_weight: 10      # weights are whole numbers up to this size; larger ones are harder to learn
budget: 200         # chains that any one thinker may be asked for (M*)
samples: 20000      # inputs labelled with the answer alone (m)
rounds: 30          # rounds of boosting (K)
delta: 0.05         # confidence; a round tries up to ln(2 * rounds / delta) thinkers
test_size: 100000   # fresh inputs for the test error
seed: 0             # fixes the circuit, the inputs, the thinkers and the draws
