"""Discovery as one would do it with BERTopic: python -m benchmarks.bertopic_script AnnoMI.csv"""

import sys

import numpy as np
import pandas as pd


def topics_of(texts, number=20):
    """A topic for each text, on MiniLM's vectors, with the outliers assigned too."""
    from bertopic import BERTopic

    model = BERTopic(embedding_model="sentence-transformers/all-MiniLM-L6-v2", nr_topics=number + 1)
    topics, _ = model.fit_transform(texts)
    return np.array(model.reduce_outliers(texts, topics) if -1 in topics else topics)


if __name__ == "__main__":
    talk = pd.read_csv(sys.argv[1], keep_default_na=False)
    print(pd.Series(topics_of(talk["utterance_text"].tolist())).value_counts())
