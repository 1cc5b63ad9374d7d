# Candidate 2, by val_acc over 2 runs: 0.8130, 0.8230.
model:
  class_path: Supervised
  init_args:
    backbone: GraphSAGE
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 200
