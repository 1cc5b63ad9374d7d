# Candidate 2, by val_acc over 2 runs: 0.8030, 0.8330.
model:
  class_path: GraphSMOTE
  init_args:
    variant: T
    monitor: val/acc
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 200
