"""The formula line and the picker, which edit one model."""
