# Candidate 8, by val_acc over 2 runs: 0.7910, 0.8000, 0.8000, 0.8320, 0.8080, 0.8060, 0.8450, 0.8470.
model:
  class_path: NodeAug
  init_args:
    fallback: false
    monitor: val/acc
    weight_decay: 0.02
    alignment: 1.0
    centres: 512
    alpha: 0.5
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 300
