# Candidate 3, by val_acc over 2 runs: 0.8110, 0.8160, 0.8290.
model:
  class_path: GLP
  init_args:
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 200
