"""A model as one SQL query or an ONNX graph. It is made into expressions once, for both."""
