# Candidate 2, by val_acc over 3 runs: 0.6827, 0.6893, 0.6207, 0.2340.
model:
  class_path: GraphSMOTE
  init_args:
    variant: O
    monitor: val/acc
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 200
