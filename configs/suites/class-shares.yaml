# What `class_shares: estimate` adds to the presets, on the splits of suites/papers.
# For random splits of the citation graphs, add:
#   --datasets Cora CiteSeer PubMed --data.split random --name class-shares-random
methods:
  GCN: gcn/{dataset}
  GCN, class shares: {config: "gcn/{dataset}", model.class_shares: estimate}
  NASA: nasa/{dataset}
  NASA, class shares: {config: "nasa/{dataset}", model.class_shares: estimate}
  S-Mixup: s_mixup/{dataset}
  S-Mixup, class shares: {config: "s_mixup/{dataset}", model.class_shares: estimate}
datasets: [Cora, CiteSeer, PubMed, Photo, CS, Physics, Computers]
splits: 10
