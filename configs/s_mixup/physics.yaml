# Best of 6 trials: val_acc 0.9467 over 2 runs.
model:
  class_path: SMixup
  init_args:
    pool_ratio: 0.4
    edge_ratio: 0.4
    eta: 0.8
data:
  init_args:
    name: Physics
