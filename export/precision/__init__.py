"""Rewriting a bundle's FP32 graphs in other precisions. TensorRT takes the precision from the graph."""
