"""One chart a file: arrays in, picture out."""
