# Best of 6 trials: val_acc 0.8310 over 2 runs.
model:
  class_path: SMixup
  init_args:
    pool_ratio: 0.5
    edge_ratio: 0.4
    eta: 0.1
data:
  init_args:
    name: PubMed
