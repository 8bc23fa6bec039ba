"""The immutable state of a piece of work, and its edits."""
