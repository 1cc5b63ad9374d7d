# Candidate 2, by val_acc over 3 runs: 0.8020, 0.8067.
model:
  class_path: GraphSMOTE
  init_args:
    variant: T
    monitor: val/acc
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 200
