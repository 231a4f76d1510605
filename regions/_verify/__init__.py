"""Questions about a network that need not visit every region."""
