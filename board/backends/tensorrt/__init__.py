"""TensorRT 10.3 to 11, through one strongly typed path: the precision is in the ONNX graph."""
