# Candidate 2, by val_acc over 3 runs: 0.6740, 0.6913, 0.6207, 0.2360.
model:
  class_path: GraphSMOTE
  init_args:
    variant: T
    monitor: val/acc
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 200
