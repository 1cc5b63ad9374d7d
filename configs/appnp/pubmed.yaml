# Candidate 2, by val_acc over 2 runs: 0.8240, 0.8410.
model:
  class_path: Supervised
  init_args:
    backbone: APPNP
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 300
