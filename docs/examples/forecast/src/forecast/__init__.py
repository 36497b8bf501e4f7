"""Forecasts sales. It was written for TensorFlow 2.15, and an upgrade breaks it twice."""
