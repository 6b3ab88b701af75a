"""The saved model as one ONNX graph. All but `export` need the `onnx` extra."""
