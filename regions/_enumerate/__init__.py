"""The Python side of the kernels: it lays out their memory and answers their doubts in rationals."""
