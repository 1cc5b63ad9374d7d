# Candidate 2, by val_acc over 3 runs: 0.7920, 0.7980.
model:
  class_path: DropEdge
  init_args:
    drop_rate: 0.6
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 300
