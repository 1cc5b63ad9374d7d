# Candidate 2, by val_acc over 3 runs: 0.7120, 0.7147.
model:
  class_path: Supervised
  init_args:
    backbone: GraphSAGE
    monitor: val/acc
data:
  init_args:
    name: CiteSeer
trainer:
  max_epochs: 200
