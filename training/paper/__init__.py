"""The systems of Huang et al., "Unsupervised and semi-supervised few-shot acoustic event classification"."""
