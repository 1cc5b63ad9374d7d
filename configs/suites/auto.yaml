# Auto trains on the public training and validation labels together, as OGC does.
methods: [Auto]
datasets: [Cora, CiteSeer, PubMed]
