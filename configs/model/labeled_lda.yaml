# Labeled LDA: the labels alone.
latent_topics: 0
