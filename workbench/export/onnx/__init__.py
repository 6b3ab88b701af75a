"""The saved model as one ONNX graph. All but `results` and `export` need the `onnx` extra."""
