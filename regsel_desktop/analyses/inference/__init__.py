"""Estimate and test given models."""
