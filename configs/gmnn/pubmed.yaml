# Candidate 2, by val_acc over 2 runs: 0.8210, 0.8420.
model:
  class_path: GMNN
  init_args:
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 400
