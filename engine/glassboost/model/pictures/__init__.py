"""SVG pictures of a model, a tree and the learning curves, which a notebook shows. They need no Qt."""
