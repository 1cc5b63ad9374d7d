# Candidate 2, by val_acc over 2 runs: 0.8090, 0.8120.
model:
  class_path: DropEdge
  init_args:
    drop_rate: 0.3
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 300
