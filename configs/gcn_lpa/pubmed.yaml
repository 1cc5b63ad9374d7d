# Candidate 2, by val_acc over 2 runs: 0.8060, 0.8250, 0.8240.
model:
  class_path: GCNLPA
  init_args:
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 200
