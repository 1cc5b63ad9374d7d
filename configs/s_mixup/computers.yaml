# Best of 6 trials: val_acc 0.8650 over 2 runs.
model:
  class_path: SMixup
  init_args:
    fallback: false
    pool_ratio: 0.3
    edge_ratio: 0.1
    eta: 0.7
data:
  init_args:
    name: Computers
