# Partially Labeled LDA: a topic for each label, and latent topics beside them.
