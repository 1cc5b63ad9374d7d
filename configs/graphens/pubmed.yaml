# Candidate 2, by val_acc over 2 runs: 0.8170, 0.8290.
model:
  class_path: GraphENS
  init_args:
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 200
