"""The public functions and classes: take what users pass, call down, and show the result."""
