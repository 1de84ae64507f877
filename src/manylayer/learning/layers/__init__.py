"""Put the concepts in layers: which searches are made, and which units are kept."""
