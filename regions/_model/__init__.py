"""What a question is about: linear maps, stages, networks, domains, properties, and their composition."""
