"""torch: live modules, exported programs and checkpoints."""
