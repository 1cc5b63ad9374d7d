# The defaults: val_acc 0.8276 over 10 runs, the search's best 0.8074.
model:
  class_path: NASA
data:
  init_args:
    name: PubMed
