# Candidate 2, by val_acc over 2 runs: 0.8030, 0.8430.
model:
  class_path: GAugM
  init_args:
    removed: 0.02
    added: 0.3
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 200
