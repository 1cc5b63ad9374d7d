# Candidate 2, by val_acc over 2 runs: 0.8150, 0.8330.
model:
  class_path: Supervised
  init_args:
    backbone: GAT
    backbone_args:
      heads: 8
      act: elu
    hidden_channels: 64
    dropout: 0.6
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 100
