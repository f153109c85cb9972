"""Ways to run a graph, behind one interface."""
