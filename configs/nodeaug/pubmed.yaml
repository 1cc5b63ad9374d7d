# Candidate 4, by val_acc over 2 runs: 0.7910, 0.8000, 0.8000, 0.8320, 0.8080, 0.8060.
model:
  class_path: NodeAug
  init_args:
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 300
