# @package _global_
# The paper's recipe: conf/train.yaml as it stands.
recipe: paper
