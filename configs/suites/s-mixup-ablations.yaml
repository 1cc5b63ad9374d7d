# The lower rows of S-Mixup's Table 2.
methods:
  S-Mixup: s_mixup/{dataset}
  no inter-class nodes: {config: "s_mixup/{dataset}", model.inter: false}
  no intra-class nodes: {config: "s_mixup/{dataset}", model.intra: false}
  no edges: {config: "s_mixup/{dataset}", model.edges: none}
  low-gradient edges: {config: "s_mixup/{dataset}", model.edges: low}
datasets: [Cora, CiteSeer]
