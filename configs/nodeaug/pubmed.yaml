# Candidate 8, by val_acc over 2 runs: 0.7910, 0.8000, 0.8000, 0.7640, 0.8080, 0.8060, 0.8340, 0.8430.
model:
  class_path: NodeAug
  init_args:
    monitor: val/acc
    weight_decay: 0.02
    alignment: 1.0
    centres: 512
    alpha: 0.5
    fallback: false
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 300
