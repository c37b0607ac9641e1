"""Tables, images, model files and ONNX."""
