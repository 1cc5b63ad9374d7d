# S-Mixup at its authors' settings, on the graphs of its paper's Table 2.
methods:
  S-Mixup, authors' settings: s_mixup_authors/{dataset}
datasets: [Cora, CiteSeer, PubMed, CS, Physics]
splits: 10
