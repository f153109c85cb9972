"""What runs beside the sensor. It never imports torch or onnx."""
