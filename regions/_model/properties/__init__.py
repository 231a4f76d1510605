"""Properties: linear conditions on inputs and outputs, read from VNN-LIB or typed."""
