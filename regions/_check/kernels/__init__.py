"""The checker's own compiled loops. Their error bounds need plain IEEE arithmetic, so never ``fastmath``."""
