"""Readers, writers and the saved format."""
