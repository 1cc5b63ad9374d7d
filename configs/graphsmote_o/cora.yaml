# Candidate 2, by val_acc over 3 runs: 0.8007, 0.8060.
model:
  class_path: GraphSMOTE
  init_args:
    variant: O
    monitor: val/acc
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 200
