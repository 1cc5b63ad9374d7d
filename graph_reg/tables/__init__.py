"""Reading a node table and an edge list into arrays and a report. It imports no torch."""
