"""Fitted models as JSON, SQL and ONNX."""
