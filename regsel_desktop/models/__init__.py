"""Fitted models, and what can be asked of them. There are no tables or figures here."""
