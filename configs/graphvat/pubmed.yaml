# Candidate 4, by val_acc over 2 runs: 0.7730, 0.7700, 0.8310, 0.8360, 0.8350.
model:
  class_path: GraphVAT
  init_args:
    fallback: false
    weight_decay: 0.01
    alignment: 1.0
data:
  init_args:
    name: PubMed
trainer:
  max_epochs: 300
