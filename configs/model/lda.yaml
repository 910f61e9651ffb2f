# Plain LDA: labels are ignored, and the discovered topics are tracked.
topics_per_label: 0
