# Candidate 2, by val_acc over 2 runs: 0.8060, 0.8310.
model:
  class_path: NodeMixup
  init_args:
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 200
