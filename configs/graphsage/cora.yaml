# Candidate 2, by val_acc over 3 runs: 0.8027, 0.8093.
model:
  class_path: Supervised
  init_args:
    backbone: GraphSAGE
    monitor: val/acc
data:
  init_args:
    name: Cora
trainer:
  max_epochs: 200
